//! Open Component Model descriptors, versions, credentials, signatures, registries and archives.
