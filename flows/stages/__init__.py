"""The stages, by subject. Each package declares its own, and has a module that runs each."""

from pdc.graph.declarations import STEPS, WEIGHTED_PATHS
from turnpath.flows.stages import corpus, graphs, pdc, stm
from turnpath.flows.stages.declaration import STAGES

__all__ = ["LOADED_ON_DEMAND", "STAGES", "corpus", "graphs", "pdc", "stm"]

LOADED_ON_DEMAND = {step.module for step in (*STEPS.values(), WEIGHTED_PATHS)}
"""Modules that are loaded by name, and only by the stages that list them under `loads`."""
