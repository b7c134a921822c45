"""Times scikit-learn on data written by bench/peers.R: prints the median seconds, then the answer."""

import statistics
import sys
import time

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

task, path = sys.argv[1:]
values = np.fromfile(path)
n, p, count = values[:3].astype(int)
penalties, y, x = np.split(values[3:], [count, count + n])
x = np.ascontiguousarray(x.reshape((n, p), order="F"))
model = RidgeCV(alphas=penalties) if task == "loo" else Ridge(alpha=penalties[0])

times = []
while len(times) < 200 and (sum(times) < 2 or (len(times) < 3 and max(times) < 4)):
    start = time.perf_counter()
    model.fit(x, y)
    times.append(time.perf_counter() - start)
answer = [-model.best_score_] if task == "loo" else model.coef_
print(statistics.median(times), *answer, sep="\n")
