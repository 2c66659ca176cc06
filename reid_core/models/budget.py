from reid_core.models.pipeline import Pipeline

check_budget = Pipeline.check_budget
