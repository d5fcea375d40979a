//! Changes that are hard to write or to wait for, and the plans that announce them.
