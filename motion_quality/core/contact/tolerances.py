"""What counts as still, level or touching, for every part of the body. Lengths are in body-scaled cm."""

LEVEL_CM = 1.5  # capture of one floor scatters this much either way
TOUCH_CM = 2.0  # a point this near a surface, or a sole's lowest point, may be what touches
NEAR_CM = 3.0  # a part that bears the body stays this near its level, with a skeleton's own error
REACH_CM = 6.0  # a part that comes this near the floor reaches for it
FAR_CM = 1e4  # further from the ground than any body
STILL_CM_S = 15.0  # a part that is slower rests on something; any walk is faster
CLIMB_CM_S = 30.0  # a part that rises or falls faster is arriving or leaving
SMOOTHING_S = 0.04  # Gaussian sigma; a part that only trembles goes nowhere in this time, and a hop lasts 0.2 s
HIP_CM = 30.0  # a foot that is less far below its hip is not stood on
LOW_PERCENTILE = 10  # of a foot's heights: it is in stance there, even in a sprint or a gallop
LEVEL_PERCENTILE = 30  # of a point's heights while it is down: where it lies
IN_PLACE_SHARE = 0.15  # a body that travels less than this share of its standing feet's speed stays in place
