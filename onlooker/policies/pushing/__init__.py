"""The staged policy on a wheeled robot that moves things about a floor."""
