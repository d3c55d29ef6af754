"""Models that earlier releases stored, brought to today's form. Their answers do not change."""

from typing import Any

import numpy as np

# Version 1 stored an experiment's name alone.
_EXPERIMENTS = {
    "hc": (["expert"], None),
    "cr_hc": (["propagated"], None),
    "free_cr_fc": (["free"], ["table_1"]),
    "prop_cr_fc": (["propagated"], ["table_1"]),
    "morph_hc": (["morphed"], None),
    "morph_fc": (["morphed"], ["table_1"]),
    "auto": (["patches", "propagated"], ["flow"]),
}
_TERMS = ["advection", "pressure_gradient", "laminar_diffusion"]


def migrated(model: dict[str, Any]) -> dict[str, Any]:
    """A model's plain containers, whatever its version."""
    if "parts" not in model:
        return model
    recipe, parts = model["recipe"], _parts(model)
    features, frame = recipe.pop("features"), recipe.pop("frame")
    sets, quantities = _EXPERIMENTS[recipe["experiment"]]
    les = frame["kind"][1] == "les"
    frame["terms"] = _TERMS + (["sgs_stress"] if les else ["turbulent_diffusion", "tke_gradient"])
    frame["fields"] = []
    # It read one snapshot, with constant properties.
    time = recipe["read"]["time"]
    recipe["read"] |= {"time": "latest" if time is None else time, "equation": "paper"}
    methods = [{"specs": features["regions"]}] if sets == ["expert"] else []
    methods += [_clusters(**parts["clusters"])] if "clusters" in parts else []
    methods += [_morphed(parts["regions"])] if "regions" in parts else []
    experiment = {
        "regions": [name for name in sets if features["morph"] or name != "patches"],
        "quantities": quantities or features["hand_crafted"],
    }
    arrays = parts["predictor"].pop("arrays")
    return {
        "recipe": recipe | {"convergence": {}},
        "extractor": {"frame": frame, "experiment": experiment, "methods": methods},
        "predictor": (parts["predictor"], arrays),
        "code": model.get("code", ""),
    }


def _parts(whole: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Version 1 named an array `<index of its part>/<name>`."""
    parts = {name: meta | {"arrays": {}} for name, meta in whole["parts"].items()}
    for path, array in whole["arrays"].items():
        index, _, name = path.partition("/")
        list(parts.values())[int(index)]["arrays"][name] = array
    return parts


def _clusters(settings: Any, seed: int, arrays: dict[str, Any]) -> dict[str, Any]:
    hard: dict[str, Any] = {"propagation": "nearest", "weights": "volume"}
    hard |= {"blur": 0, "temperature": 0, "anchor": 0}
    space = {"settings": settings | hard, "middle": np.zeros(0), "radius": 1.0}
    space |= {name: arrays.pop(name) for name in ("origin", "scales")}
    return {"space": space, "seed": seed, **arrays}


def _morphed(stored: dict[str, Any]) -> dict[str, Any]:
    parts, landmarks = _parts(stored), stored["landmarks"]
    return {
        "mesh": parts.pop("mesh")["arrays"],
        "landmarks": None if landmarks is None else np.array(landmarks),
        "settings": stored["settings"],
        "laid": {
            name: {"names": part["names"], "n_cells": part["shape"][1], **part["arrays"]}
            for name, part in parts.items()
        },
    }
