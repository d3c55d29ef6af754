from flowtell.io.options import ReadOptions
from flowtell.study.stored.model import NewCase


def features_of(model, case, conditions=None):
    return model.measure(NewCase(case, conditions or {}, {}, ReadOptions()))[0]
