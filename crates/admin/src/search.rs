//! Resolves an address, a name, an invoice number or an id to the customer or guest that it belongs to.

use billhook_domain::object::Object;
use billhook_domain::{Id, build_exact_token, build_name_tokens};
use billhook_store::lists::ListQuery;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Admin, Error, Result, input};

const MAX_RESULTS: usize = 25;
const MAX_QUERY_LENGTH: usize = 400;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// An address (current or former), a name, an invoice number, or the id of a Stripe object, an event or a message.
    #[serde(default)]
    pub q: String,
}

/// A customer or, for a guest, the Session, charge or invoice that names them.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Person {
    pub id: String,
    pub name: Option<String>,
    pub email: Option<String>,
    /// Absent if only events or messages mention them.
    pub scope: Option<String>,
    pub erased: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Found")]
pub struct SearchResults {
    pub people: Vec<Person>,
    /// Whether more people match than are returned. A longer query narrows the results.
    pub more: bool,
    /// The event's id, if the query is the id of an event that has no customer or object.
    pub event: Option<String>,
}

/// A customer's or guest's id, with the ids of all their objects in `related_ids`.
pub(crate) struct CustomerGraph {
    pub id: String,
    pub related_ids: Vec<String>,
}

fn build_list_query(id: &str) -> ListQuery {
    ListQuery { about: Some(vec![id.to_owned()]), ..ListQuery::default() }
}

impl Admin {
    pub async fn search(&self, Query { q }: Query) -> Result<SearchResults> {
        let text = input::normalize_identifier(&q);
        if text.len() > MAX_QUERY_LENGTH {
            return Err(Error::Invalid(format!("the search query `q` can be at most {MAX_QUERY_LENGTH} bytes long")));
        }
        let by_id = ListQuery { ids: Some(vec![text.clone()]), ..ListQuery::default() };
        let (mut ids, mut event) = (Vec::new(), None);
        if let Some(message) = self.store.list_messages(&by_id, 1).await?.pop() {
            ids.push(message.customer.unwrap_or(message.object));
        } else if let Some(row) = self.store.list_events(&by_id, 1).await?.pop() {
            ids.extend(row.customer.or(row.object));
            event = ids.is_empty().then_some(row.id);
        } else if self.is_known(&text).await? {
            ids.push(text);
        } else if !text.is_empty() {
            let words = if text.contains('@') { Vec::new() } else { build_name_tokens(&text) };
            let found = self.store.search_owners(&build_exact_token(&text), &text, &words, MAX_RESULTS + 1).await?;
            ids.extend(found.iter().map(Id::to_string));
        }
        let (more, mut people) = (ids.len() > MAX_RESULTS, Vec::<Person>::new());
        let mut covered = Vec::new();
        for id in ids.into_iter().take(MAX_RESULTS) {
            // A guest's Session and charge belong to one person, so they are merged into one result.
            let id = match id {
                _ if covered.contains(&id) => continue,
                _ if id.starts_with("cus_") => id,
                _ => {
                    let customer_graph = self.load_related_ids(&id).await?;
                    covered.extend(customer_graph.related_ids);
                    customer_graph.id
                }
            };
            covered.push(id.clone());
            people.push(self.load_person(&id).await?);
        }
        Ok(SearchResults { people, more, event })
    }

    async fn is_known(&self, id: &str) -> Result<bool> {
        let ids = [id.to_owned()];
        Ok(!self.store.load_objects(&ids).await?.is_empty()
            || !self.store.list_events(&build_list_query(id), 1).await?.is_empty()
            || self.store.list_related_object_ids(&ids).await?.len() > 1)
    }

    /// Returns the customer or guest that the object `id`, of any type, belongs to.
    pub async fn find_owner(&self, id: &str) -> Result<Person> {
        if id.starts_with("cus_") && self.is_known(id).await? {
            return self.load_person(id).await;
        }
        self.load_person(&self.load_related_ids(id).await?.id).await
    }

    pub(crate) async fn load_person(&self, id: &str) -> Result<Person> {
        let mut person = Person { id: id.to_owned(), ..Person::default() };
        if let Some((scope, _, _, record)) = self.store.load_objects(&[id.to_owned()]).await?.pop() {
            let (name, email) = record.get_name_and_email();
            (person.name, person.email) = (name.map(str::to_owned), email.map(str::to_owned));
            (person.scope, person.erased) = (Some(scope.to_string()), record.is_erased());
        }
        Ok(person)
    }

    /// Returns the owner of the object `id` and all related ids. Follows references until an object has a customer.
    pub(crate) async fn load_related_ids(&self, id: &str) -> Result<CustomerGraph> {
        let id = input::normalize_identifier(id);
        if !self.is_known(&id).await? {
            return Err(Error::NotFound(format!("no customer or object has the id {id}")));
        }
        let (mut related_ids, mut guest_id) = (vec![id.clone()], None);
        // The longest chain has 4 objects: dispute, charge, PaymentIntent, Session.
        for _ in 0..if id.starts_with("cus_") { 0 } else { 4 } {
            let objects = self.store.load_objects(&related_ids).await?;
            if let Some(customer) = objects.iter().find_map(|(_, _, customer, _)| customer.as_ref()) {
                return self.load_customer_ids(customer.to_string(), id).await;
            }
            let rank = |state: Option<&Object>| matches!(state, Some(Object::Session(_)));
            let people = objects.iter().filter(|(.., record)| record.get_name_and_email() != (None, None));
            guest_id =
                people.max_by_key(|(_, id, _, record)| (rank(record.state()), id)).map(|(_, id, ..)| id.to_string());
            let links = objects.iter().filter_map(|(.., record)| record.state()).flat_map(Object::list_references);
            related_ids.extend(links.map(Id::to_string));
            related_ids = self.store.list_related_object_ids(&related_ids).await?;
        }
        let by_event = self.store.list_events(&build_list_query(&id), 1).await?.pop().and_then(|event| event.customer);
        match by_event.or(self
            .store
            .list_messages(&build_list_query(&id), 1)
            .await?
            .pop()
            .and_then(|message| message.customer))
        {
            Some(customer) if !id.starts_with("cus_") => self.load_customer_ids(customer, id).await,
            _ => Ok(CustomerGraph {
                related_ids: self.store.list_related_object_ids(&related_ids).await?,
                id: guest_id.unwrap_or(id),
            }),
        }
    }

    async fn load_customer_ids(&self, customer: String, object: String) -> Result<CustomerGraph> {
        Ok(CustomerGraph {
            related_ids: self.store.list_related_object_ids(&[customer.clone(), object]).await?,
            id: customer,
        })
    }
}
