"""One physics interface over MuJoCo on threads and MuJoCo Warp."""
