//! Compares a customer's stored objects with their current state in Stripe.

use std::collections::BTreeMap;

use billhook_domain::object::Object;
use billhook_domain::{AccountContext, Id, Scope, StripeQuery, StripeResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Admin, Result};

/// The maximum number of objects to compare. Each costs a request to Stripe.
const MAX_OBJECTS: i64 = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateQuery {
    pub id: String,
    /// Ask Stripe too.
    #[serde(default)]
    pub live: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct State {
    /// The customer, their running subscriptions and invoices, and then their latest others.
    pub objects: Vec<ObjectState>,
    /// Why Stripe's side is missing, if it was asked for.
    pub problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ObjectState {
    pub id: String,
    pub kind: &'static str,
    pub fields: Vec<Field>,
}

#[derive(Serialize, JsonSchema)]
pub struct Field {
    pub name: &'static str,
    pub local: String,
    /// Absent unless Stripe has answered.
    pub live: Option<String>,
}

impl Admin {
    /// Returns the `AccountContext` whose settings and API key apply to `scope`: its own account's, else its
    /// platform's.
    pub(crate) fn find_account_context(&self, scope: &Scope) -> Result<Option<AccountContext>> {
        let policies = &self.load_policies()?.accounts;
        let own = policies.get_key_value(&scope.account).into_iter();
        let mut account_contexts = own.chain(policies).map(|(config_account_id, policy)| {
            (AccountContext { scope: scope.clone(), config_account_id: config_account_id.clone() }, policy)
        });
        Ok(account_contexts
            .find(|(account_context, policy)| policy.accepts_scope(account_context))
            .map(|(account_context, _)| account_context))
    }

    pub async fn get_state(&self, StateQuery { id, live }: StateQuery) -> Result<State> {
        let customer = self.find_owner(&id).await?.id;
        let mut ids = vec![customer.clone()];
        ids.extend(self.store.list_billing_object_ids(&customer, MAX_OBJECTS).await?);
        let stored = self.store.load_objects(&ids).await?;
        let local =
            |id: &str| stored.iter().find(|(_, known, ..)| &**known == id).and_then(|(.., record)| record.state());

        let (mut stripe_objects, mut problem) = (BTreeMap::<String, Option<Object>>::new(), None);
        if let Some((scope, ..)) = stored.first().filter(|_| live) {
            let account_context = self.find_account_context(scope)?;
            let context_and_client = account_context
                .as_ref()
                .and_then(|account_context| Some((account_context, self.clients.get(account_context)?)));
            problem = context_and_client
                .is_none()
                .then(|| "there is no Stripe API key for this account and mode; set STRIPE_API_KEY".to_owned());
            let mut queries: Vec<(&str, StripeQuery)> = Vec::new();
            for id in &ids {
                match local(id) {
                    Some(Object::Invoice(_)) => queries.push((id, StripeQuery::Invoice(Id::from(&**id)))),
                    Some(Object::Subscription(_)) => queries.push((id, StripeQuery::Subscription(Id::from(&**id)))),
                    _ if id.starts_with("cus_") => queries.extend([
                        (&**id, StripeQuery::Customer(Id::from(&**id))),
                        ("", StripeQuery::SubscriptionsOfCustomer(Id::from(&**id))),
                    ]),
                    _ => {}
                }
            }
            for (id, query) in queries {
                let Some((account_context, client)) =
                    context_and_client.filter(|_| problem.is_none() && !stripe_objects.contains_key(id))
                else {
                    continue;
                };
                match client.execute_query(account_context, &query).await {
                    StripeResponse::Objects { objects, .. } => {
                        stripe_objects.extend(objects.into_iter().map(|(id, object)| (id.to_string(), Some(object))))
                    }
                    StripeResponse::Unavailable(reason) => problem = Some(reason),
                    _ => _ = stripe_objects.insert(id.to_owned(), None),
                }
            }
        }
        let stripe_only_ids: Vec<String> = stripe_objects.keys().filter(|id| !ids.contains(id)).cloned().collect();
        let objects =
            ids.iter().chain(&stripe_only_ids).filter_map(|id| compare_states(id, local(id), stripe_objects.get(id)));
        // Return no objects for an erased customer, since Stripe's copies still have the erased data.
        let is_erased = stored.iter().any(|(.., record)| record.is_erased());
        Ok(State { objects: objects.filter(|_| !is_erased).collect(), problem })
    }
}

/// Compares the fields of the object `id`. `live` is `None` if there is no response from Stripe, and `Some(None)` if
/// Stripe has no such object.
fn compare_states(id: &str, local: Option<&Object>, live: Option<&Option<Object>>) -> Option<ObjectState> {
    let either = live.and_then(Option::as_ref).or(local)?;
    let value = |object: Option<&Object>, name, absent: &str| match object {
        Some(object) => object.build_summary().into_iter().find(|field| field.0 == name).unwrap_or_default().1,
        None => absent.to_owned(),
    };
    let field = |(name, _)| Field {
        name,
        local: value(local, name, "(not known)"),
        live: live.map(|live| value(live.as_ref(), name, "(gone)")),
    };
    let fields: Vec<Field> = either.build_summary().into_iter().map(field).collect();
    (!fields.is_empty()).then(|| ObjectState { id: id.to_owned(), kind: either.into(), fields })
}
