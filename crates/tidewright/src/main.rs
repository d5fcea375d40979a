//! Delivers a set of objects to a Kubernetes cluster and keeps it there.

fn main() {}
