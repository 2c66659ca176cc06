"""Ksibi's tables. A row is a sum of branches' distances, so each branch is fitted only once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reid_core.components.hooks import Kind
from reid_core.contracts import Floats
from reid_core.data.dataset import Indices
from reid_core.engine.extractor import Extractor
from reid_core.engine.resources import Resources
from reid_core.evaluation.experiment import Contender, Experiment
from reid_core.evaluation.judge import Judge, Side
from reid_core.evaluation.rounds import Rules
from reid_core.models.pipeline import Fitted, Pipeline
from reid_core.recipes.plan import Planner
from reid_core.recipes.recipe import load_recipe

PAPER = load_recipe("ksibi2018")
GFV, LGFV, IDE = range(3), range(3, 6), range(6, 7)
FISHER_ROWS = {"GFV": GFV, "LGFV": LGFV, "GFV + LGFV": range(6)}
FITS = {
    "supervised": (PAPER, [], {**FISHER_ROWS, "IDE": IDE, "all": range(7)}),
    "no-network": (replace(PAPER, features=PAPER.features[:6]), [], FISHER_ROWS),
    # Half a million values for each gallery image would not fit in memory, so they are folded.
    "unsupervised": (
        replace(PAPER, metric="cosine(dims=4096)"),
        ["lgfv.reduce=pca", "ide.epochs=0"],
        {"unsupervised GFV + LGFV": range(6), "unsupervised, all": range(7)},
    ),
    # The paper's "unsupervised" may mean only this: the network still learns from identities.
    "no-metric": (
        replace(PAPER, metric="cosine(dims=4096)"),
        ["lgfv.reduce=pca"],
        {"IDE, with no learned metric": IDE, "all, with no learned metric": range(7)},
    ),
    "fv": (replace(PAPER, features=[f[1:] for f in PAPER.features[:3]]), [], {"FV": GFV}),
    "fisher": (load_recipe("fisher"), [], {"our GFV": [0], "our LGFV": [1], "fisher": [0, 1]}),
}


def run(data: str, names: Sequence[str], overrides: Sequence[str], multi_query: bool) -> None:
    print("| Row | Query | without its camera | rank-1 / mAP | re-ranked |\n|---|---|---|---|---|")
    as_worded = Judge(Planner().component("cmc(own_camera=drop)", Kind.EVALUATOR), None, 0)
    for name in names:
        recipe, own, rows = FITS[name]
        planner = Planner([*overrides, *own])
        pipeline = Pipeline.of(recipe, planner)
        reranker = planner.component(recipe.reranker, Kind.RERANKER)
        contenders = [Contender(pipeline, reranker, recipe.linker)]
        resources = Resources(progress=True, cache=True)
        single, *pooled = (
            Experiment(data, Planner(), resources, Rules(multi_query=multi, trials=1), contenders)
            for multi in ([False, True] if multi_query else [False])
        )
        experiment = pooled[0] if pooled else single  # Its samples include the other's.
        with experiment.extractor(contenders) as extractor:
            trial = single.schedule.rounds[0].trial
            fitted = pipeline.fit(extractor, trial.train, seed=0)
            gallery = _branches(fitted, extractor, trial.gallery)
            for label, each in zip(("single", "multi"), (single, *pooled), strict=False):
                turn = each.schedule.rounds[0]
                query = _branches(fitted, extractor, turn.trial.query, turn.query_pools)
                for row, branches in rows.items():
                    judge = Judge(each.evaluator, reranker if row == "all" else None, 0)
                    asked, searched = (
                        Side(np.hstack([side[n] for n in branches]), labels, [])
                        for side, labels in (
                            (query, turn.query_labels),
                            (gallery, turn.gallery_labels),
                        )
                    )
                    scores = as_worded.score(0, asked, searched) + judge.score(0, asked, searched)
                    cells = (f"{s.figures['rank1']:.2f} / {s.figures['map']:.2f}" for s in scores)
                    print(f"| {row} | {label} | {' | '.join(cells)} |", flush=True)


def _branches(
    fitted: Fitted, extractor: Extractor, rows: Indices, pools: Sequence[Indices] = ()
) -> list[Floats]:
    (probe,) = extractor.map(fitted.embed_branches, rows[:1], "Measuring", fitted.stages)
    sizes = np.array(list(map(len, pools))) if pools else None
    embeddings = fitted.embed(extractor, np.concatenate(pools or [rows]), sizes)
    return np.split(embeddings, np.cumsum([branch.shape[1] for branch in probe])[:-1], axis=1)
