"""Times scikit-learn or himalaya on data written by bench/peers.R: prints the median seconds, then the answer."""

import statistics
import sys
import time
import warnings

import numpy as np
from himalaya.ridge import RidgeCV as HimalayaRidgeCV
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
make, answer = {
    "one": (lambda: Ridge(alpha=penalties[0]), lambda model: model.coef_),
    "loo": (
        lambda: RidgeCV(alphas=penalties, alpha_per_target=bool(responses > 1)),
        lambda model: np.atleast_1d(-model.best_score_),
    ),
    "kfold": (lambda: HimalayaRidgeCV(alphas=penalties, fit_intercept=True, cv=10), lambda model: []),
    "logistic": (lambda: LogisticRegressionCV(cv=10), lambda model: []),
}[task]

warnings.simplefilter("ignore")
times = []
while len(times) < 200 and (sum(times) < 2 or (len(times) < 3 and max(times) < 4)):
    start = time.perf_counter()
    model = make().fit(x, y)
    times.append(time.perf_counter() - start)
print(statistics.median(times), *answer(model), sep="\n")
