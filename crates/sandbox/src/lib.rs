//! A local real control plane with a simulated node.
