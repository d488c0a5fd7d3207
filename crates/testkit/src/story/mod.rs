//! Builds billing scenarios as sequences of synthetic Stripe events.

mod classic;
mod objects;

use std::collections::HashMap;

use serde_json::{Value, json};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The two families of API versions, between which most fields moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Classic,
    Current,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub received_at: i64,
    pub event: Value,
    /// The event's object as the API would return it, which is always in the current shape.
    pub object: Value,
}

pub struct Story {
    shape: Shape,
    start: i64,
    now: i64,
    pub livemode: bool,
    /// A string included in every generated id, so that ids are unique across stories.
    tag: String,
    id_count: u32,
    objects: HashMap<String, Value>,
    pub deliveries: Vec<Delivery>,
}

/// Merges `patch` into `base`. Objects are merged recursively, and any other value is replaced.
pub fn merge(base: &mut Value, patch: Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            patch.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, patch) => *base = patch,
    }
}

/// Returns Stripe's `previous_attributes` for an update from `before` to `after`.
fn build_previous_attributes(before: &Value, after: &Value) -> Value {
    let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else { return before.clone() };
    let changed = old.keys().chain(new.keys()).filter(|key| before[key] != after[key]);
    changed.map(|key| (key.clone(), build_previous_attributes(&before[key], &after[key]))).collect()
}

impl Story {
    /// Creates a story that begins at `start`, in Unix seconds. Its other times are offsets from `start`.
    pub fn new(shape: Shape, start: i64, tag: &str) -> Self {
        Self {
            shape,
            start,
            now: start,
            livemode: true,
            tag: tag.into(),
            id_count: 0,
            objects: HashMap::new(),
            deliveries: Vec::new(),
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn time(&self, offset: i64) -> i64 {
        self.start + offset
    }

    /// Sets the time of subsequent objects and events to `offset` seconds after the start.
    pub fn at(&mut self, offset: i64) -> &mut Self {
        self.now = self.time(offset);
        self
    }

    pub fn new_id(&mut self, prefix: &str) -> String {
        self.id_count += 1;
        format!("{prefix}_{}{:04}", self.tag, self.id_count)
    }

    pub fn object(&self, id: &str) -> &Value {
        &self.objects[id]
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.objects.values()
    }

    /// Creates an object without emitting an event, and returns its id.
    pub fn add(&mut self, prefix: &str, mut object: Value, fields: Value) -> String {
        let id = self.new_id(prefix);
        merge(&mut object, json!({"id": id, "created": self.now, "livemode": self.livemode, "metadata": {}}));
        merge(&mut object, fields);
        self.objects.insert(id.clone(), object);
        id
    }

    /// Merges `changes` into the object `id`, and emits an event of type `name` for it.
    pub fn emit(&mut self, name: &str, id: &str, changes: Value) -> &mut Delivery {
        let mut object = self.object(id).clone();
        let before = self.apply_shape(&object);
        merge(&mut object, changes);
        let mut data = json!({"object": self.apply_shape(&object)});
        if name.ends_with("updated") {
            data["previous_attributes"] = build_previous_attributes(&before, &data["object"]);
        }
        if name == "invoice.upcoming" {
            data["object"].as_object_mut().map(|invoice| invoice.remove("id"));
        }
        let event = json!({
            "id": self.new_id("evt"), "object": "event", "type": name, "created": self.now, "data": data,
            "api_version": if self.shape == Shape::Classic { "2024-06-20" } else { "2026-09-30.endive" },
            "livemode": self.livemode, "pending_webhooks": 1, "request": {"id": null, "idempotency_key": null},
        });
        self.objects.insert(id.to_owned(), object.clone());
        self.deliveries.push_mut(Delivery { received_at: self.now, event, object })
    }

    fn apply_shape(&self, object: &Value) -> Value {
        match self.shape {
            Shape::Classic => classic::to_classic_shape(object.clone(), &self.objects),
            Shape::Current => object.clone(),
        }
    }
}

impl Delivery {
    /// Delays this delivery by `by` seconds.
    pub fn delay_delivery(&mut self, by: i64) -> &mut Self {
        self.received_at += by;
        self
    }
}
