"""A placement policy of your own: hover over the busiest cell that is nearest to you.

aerocell simulate --policy examples/own_policy.py --compare default --minutes 15
"""

from aerocell.forces.policy import Decision, View, nearest


def decide(view: View) -> Decision:
    cells_m, vehicles = view.grid.occupied(view.remembered)
    mine = nearest(view.stations_m, cells_m) == view.me
    if not mine.any():
        return Decision(view.station_m)
    goal_m = cells_m[mine][vehicles[mine].argmax()]
    return Decision(goal_m, forces={"hotspot": goal_m - view.station_m})
