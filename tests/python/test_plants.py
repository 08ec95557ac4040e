"""Alarm rates on public data, which is not bundled. The protocols are the benchmark's."""

import os

import plants
import pytest


def folder(name):
    return os.environ.get(name) or pytest.skip(f"{name} names no folder")


@pytest.mark.parametrize(
    ("method", "most", "least"), [(plants.trained, 0.04, 0.79), (plants.adaptive, 0.03, 0.75)]
)
def test_tennessee_eastman(method, most, least):
    false_alarms, detection = plants.tennessee_eastman(method, folder("TENNESSEE_EASTMAN"))
    assert false_alarms <= most
    assert detection >= least


@pytest.mark.parametrize(
    ("method", "least", "most"), [(plants.trained, 0.78, 0.13), (plants.adaptive, 0.76, 0.09)]
)
def test_a_pump_whose_valve_is_closed(method, least, most):
    f1, false_alarms = plants.closed_valves(method, folder("SKAB"))
    assert f1 >= least
    assert false_alarms <= most


def test_a_healthy_pump_that_warms_up():
    false_alarms = plants.healthy_pump(plants.adaptive, folder("SKAB"))
    assert false_alarms.mean() <= 0.12
    assert false_alarms.max() <= 0.2


def test_a_mark_for_no_reading_in_the_training_rows_hides_no_fault():
    X = plants.simulated_run(folder("TENNESSEE_EASTMAN"), 4).copy()
    X[250, 50] = -9999
    assert plants.trained(X, 500)[160:].mean() > 0.99
