use tidewright_api::{core, delivery};
use tidewright_cluster::Resource;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Release,
    Component,
    NamespacedDeployer,
    Deployer,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Release, Self::Component, Self::NamespacedDeployer, Self::Deployer];
    pub const MANAGED: [Self; 3] = [Self::Component, Self::NamespacedDeployer, Self::Deployer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Release => "Release",
            Self::Component => "Component",
            Self::NamespacedDeployer => "NamespacedDeployer",
            Self::Deployer => "Deployer",
        }
    }

    /// Absent for a release, which is no resource of its own.
    pub fn resource(self) -> Option<Resource> {
        match self {
            Self::Release => None,
            Self::Component => Some(Resource::of::<core::Component>()),
            Self::NamespacedDeployer => Some(Resource::of::<delivery::NamespacedDeployer>()),
            Self::Deployer => Some(Resource::of::<delivery::Deployer>()),
        }
    }
}
