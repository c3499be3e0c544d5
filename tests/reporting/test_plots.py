from coreness.reporting import plots


def test_the_axis_of_accuracy_ends_at_100_and_otherwise_fits_the_points():
    _, (high, low) = plots.panels(2, (4, 3))
    plots.draw_curves(high, {"rhc": {0.05: (98.8, None)}})
    plots.draw_curves(low, {"rhc": {0.05: (50.0, 1.0)}})
    assert high.get_ylim()[1] == 100
    assert 51 < low.get_ylim()[1] < 55
