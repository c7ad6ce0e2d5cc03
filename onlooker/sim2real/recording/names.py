"""The services that the operator calls, and the files that a deployment leaves."""

MARK_SUCCESS = "/onlooker/trial/success"
MARK_FAILURE = "/onlooker/trial/failure"
UNDO_MARK = "/onlooker/trial/undo"
START = "/onlooker/record/start"
STOP = "/onlooker/record/stop"
DISCARD = "/onlooker/record/discard"

BAG, TRIALS = "bag", "trials.json"
