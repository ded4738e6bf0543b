"""The parts of scripts/fleet, which runs them in a scratch directory."""
