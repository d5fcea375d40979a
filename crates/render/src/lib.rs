//! Files and values in, manifests out.
