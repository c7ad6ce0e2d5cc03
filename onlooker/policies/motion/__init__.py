"""Human and synthetic motion for the G1, and the policy that tracks it."""
