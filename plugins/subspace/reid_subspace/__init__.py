"""What methods that learn a linear subspace share. It declares no component.

A metric subclasses `learner.Learner` or `kernels.KernelLearner` and supplies `directions`. It then
has self-tuning, stripes, and a cost that suits both wide features and many images.
"""
