"""Times scikit-learn, himalaya or adelie on data written by bench/peers.R: prints the median seconds, then the answer."""

import statistics
import sys
import time
import warnings

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegressionCV, Ridge, RidgeCV
from sklearn.preprocessing import scale

task, path = sys.argv[1:]
if task == "digits":
    digits = load_digits()
    print(*np.column_stack([digits.target, digits.data]).ravel(), sep="\n")
    sys.exit()

values = np.fromfile(path)
n, p, responses, count = values[:4].astype(int)
penalties, y, x = np.split(values[4:], [count, count + n * responses])
x = np.ascontiguousarray(x.reshape((n, p), order="F"))
y = y.reshape((n, responses), order="F").squeeze()
if task == "logistic":
    x = scale(x)
elif task == "kfold":
    from himalaya.ridge import RidgeCV as HimalayaRidgeCV
elif task.endswith("RidgeCV"):
    from himalaya.kernel_ridge import MultipleKernelRidgeCV
    from himalaya.ridge import GroupRidgeCV

    trained, blocks = penalties.astype(int)
    x = (x - x[:trained].mean(0)) / x[:trained].std(0)
    y = y - y[:trained].mean()
    train, test = (np.split(rows, blocks, axis=1) for rows in (x[:trained], x[trained:]))
    kernels = lambda rows: np.array([a @ b.T for a, b in zip(rows, train)])
    search = {"alphas": np.logspace(0, 8, 17), "progress_bar": False}
    test_error = lambda predicted: [np.mean((y[trained:] - predicted) ** 2)]
elif task in ("gaussian", "binomial"):
    import adelie

    x = np.asfortranarray(scale(x))


def elastic_net():
    """On the range of cv.glmnet's path. The one number given is alpha."""
    family = getattr(adelie.glm, task)(y)
    ratio = 1e-4 if n > p else 1e-2
    return adelie.cv_grpnet(x, family, n_folds=10, min_ratio=ratio, alpha=penalties[0], seed=1, progress_bar=False)


fit, answer = {
    "gaussian": (elastic_net, lambda model: []),
    "binomial": (elastic_net, lambda model: []),
    "one": (lambda: Ridge(alpha=penalties[0]).fit(x, y), lambda model: model.coef_),
    "loo": (
        lambda: RidgeCV(alphas=penalties, alpha_per_target=bool(responses > 1)).fit(x, y),
        lambda model: np.atleast_1d(-model.best_score_),
    ),
    "kfold": (lambda: HimalayaRidgeCV(alphas=penalties, fit_intercept=True, cv=10).fit(x, y), lambda model: []),
    # A tenth of its default 100 trials, each of which decomposes every fold's columns.
    "GroupRidgeCV": (
        lambda: GroupRidgeCV("input", solver_params={**search, "n_iter": 10}, cv=10, random_state=1).fit(train, y[:trained]),
        lambda model: test_error(model.predict(test)),
    ),
    "MultipleKernelRidgeCV": (
        lambda: MultipleKernelRidgeCV("precomputed", solver_params=search, cv=10, random_state=1).fit(kernels(train), y[:trained]),
        lambda model: test_error(model.predict(kernels(test))),
    ),
    "logistic": (lambda: LogisticRegressionCV(cv=10).fit(x, y), lambda model: []),
}[task]

warnings.simplefilter("ignore")
times = []
while len(times) < 200 and (sum(times) < 2 or (len(times) < 3 and max(times) < 4)):
    start = time.perf_counter()
    model = fit()
    times.append(time.perf_counter() - start)
print(statistics.median(times), *answer(model), sep="\n")
