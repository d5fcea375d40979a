//! Large sets, measured in requests, which do not depend on the machine.

use std::sync::Arc;

use futures::channel::oneshot;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Cluster, Delivery, Ledger, Listener, Target};
use tidewright_engine::{Action, Desired, Goal, Inventory, Manifest, Marks, Mask, Next, ObjectKey, Settings, Unsaved};

use crate::api::{Key, Kind, Store, Writer};
use crate::manifests::HOME;
use crate::network::{Network, client_of};

#[derive(Default)]
struct Server {
    store: Store,
    network: Network,
    requests: usize,
}

#[derive(Default)]
struct Stores {
    count: usize,
}

impl Ledger for Stores {
    type Error = ApiError;

    async fn prepare_writes(&mut self, inventory: &Inventory, _: &tidewright_engine::Next) -> Result<bool, ApiError> {
        self.count += usize::from(inventory.unsaved() == Unsaved::Vital);
        Ok(inventory.unsaved() == Unsaved::Vital)
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self
    }
}

impl Listener for Stores {
    fn wants_causes(&self) -> bool {
        false
    }

    fn member_changed(&mut self, _: &ObjectKey, _: &str, _: Option<&str>, _: Action) {}

    fn warned(&mut self, _: &str) {}
}

/// Installs and removes the objects, and returns the requests and the writes of the inventory that this took.
async fn cost(bodies: Vec<Value>) -> (usize, usize) {
    let server = Arc::new(Mutex::new(Server::default()));
    server.lock().store.create(Key::of_namespace(HOME), &Value::Null, Writer::named("admin")).unwrap();
    let served = server.clone();
    let cluster = Cluster::over(client_of(move |_, request| {
        let Server { store, network, requests } = &mut *served.lock();
        *requests += 1;
        let (reply_to, reply) = oneshot::channel();
        let _ = reply_to.send(network.respond(store.serve(&request)));
        reply
    }));
    let count = bodies.len();
    let manifests: Vec<_> = bodies.into_iter().map(|body| Manifest { origin: "app.yaml".into(), body }).collect();
    let (settings, scopes) =
        (Settings::new(Marks::owner_id("cluster/home/app".into()), HOME), cluster.scopes(&manifests).await.unwrap());
    let desired = Desired::new(manifests, settings, &scopes).unwrap();
    let (mut delivery, mut stores, target) =
        (Delivery::new(jiff::Timestamp::now, false, || {}), Stores::default(), Target::new(&cluster, Some(HOME)));
    for (goal, left) in [
        (Goal::Deliver(&desired), count),
        (Goal::Remove { settings: &desired.settings, last: None, keep_all: false }, 0),
    ] {
        assert_eq!(delivery.pass(&target, goal, &Mask::default(), &mut stores).await.unwrap().next, Next::Settled);
        assert_eq!(server.lock().store.objects.len(), 1 + left);
    }
    (server.lock().requests, stores.count)
}

fn config_maps(count: usize, waves: usize) -> Vec<Value> {
    let config_map = |number: usize| {
        let order = (number % waves).to_string();
        let annotations = json!({"component-operator.cs.sap.com/apply-order": order, "component-operator.cs.sap.com/delete-order": order});
        json!({"apiVersion": "v1", "kind": Kind::ConfigMap.name(), "metadata": {"name": format!("map-{number}"), "annotations": annotations}})
    };
    (0..count).map(config_map).collect()
}

#[tokio::test]
async fn each_object_costs_two_requests_whatever_the_size_of_the_set_and_the_number_of_waves() {
    for (count, waves) in [(250, 1), (2500, 1), (250, 50)] {
        let (requests, stores) = cost(config_maps(count, waves)).await;
        assert!(
            requests <= 2 * count + 5 && stores == 2,
            "{count} in {waves} waves: {requests} requests, {stores} stores"
        );
    }
}
