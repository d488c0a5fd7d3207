//! Tests of the database's constraints and indexes.

use billhook_domain::MessageState;
use billhook_testkit::story::HOUR;
use serde_json::Value;
use sqlx::{AssertSqlSafe, Row};

use crate::harness::*;

#[tokio::test]
async fn constraints_accept_every_state_and_reject_inconsistent_rows() {
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    add_purchases(&mut s, 1);
    env.deliver_story(&mut s, 0).await;
    env.stop("interpreter").await;
    for (change, constraint) in [
        ("events SET source = 'guessed'", "events_source_check"),
        ("events SET state = 'done'", "events_state_check"),
        ("events SET outcome = NULL", "an_outcome_has_its_reason"),
        ("messages SET state = 'done', reason = 'x'", "messages_state_check"),
        ("messages SET channel = 'fax'", "messages_channel_check"),
        ("messages SET state = 'held'", "an_outcome_has_its_reason"),
        ("messages SET attempt = 0", "a_send_has_its_attempt"),
        ("messages SET state = 'sending', recipient = NULL", "a_send_has_its_attempt"),
        ("messages SET state = 'sending', shadow = true", "shadow_is_never_sent"),
        ("messages SET state = 'ambiguous', reason = 'x'", "doubt_is_marked"),
        ("messages SET state = 'abandoned', reason = 'x'", "doubt_is_marked"),
    ] {
        let error = sqlx::raw_sql(AssertSqlSafe(format!("UPDATE {change}"))).execute(&env.db).await.unwrap_err();
        assert_eq!(error.as_database_error().unwrap().constraint(), Some(constraint), "{change}");
    }
    for state in MessageState::all().map(MessageState::name) {
        let change =
            format!("UPDATE messages SET state = '{state}', reason = 'x', ambiguous_since = now() RETURNING state");
        assert_eq!(env.query_column(&change).await, [state]);
    }
}

#[tokio::test]
async fn a_usual_send_changes_no_indexed_column_and_its_message_is_listed_throughout() {
    let (mut env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    env.stop("mailer").await;
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_all(&mut s).await;
    wait_until("the receipt is pending", async || env.list_messages().await == ["receipt pending"]).await;
    let indexed = "SELECT DISTINCT attname || ' ' || (to_jsonb(m) -> attname::text)::text FROM messages m, pg_index
                   JOIN pg_depend ON objid = indexrelid JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
                   WHERE indrelid = 'messages'::regclass ORDER BY 1";
    let listed = async |env: &TestEnvironment, state: &str| {
        env.get_json(&format!("/messages?customer={customer}&state={state}")).await["items"].as_array().unwrap().len()
    };
    let before = env.query_column(indexed).await;
    assert!(before.contains(&"detour null".into()), "{before:?}");
    assert_eq!([listed(&env, "pending,held").await, listed(&env, "sent").await], [1, 0]);

    env.start("mailer").await;
    env.run_until(HOUR).await;
    assert_eq!(env.query_column(indexed).await, before);
    assert_eq!([listed(&env, "pending,held").await, listed(&env, "sent").await], [0, 1]);
}

#[tokio::test]
async fn job_lookup_uses_the_primary_key_when_statistics_show_an_empty_outbox() {
    let env = TestEnvironment::new("resend", "").await;
    let (mut db, mut planned) = (env.db.acquire().await.unwrap(), 0);
    let session =
        "ANALYZE outbox; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET random_page_cost = 1";
    sqlx::raw_sql(session).execute(&mut *db).await.unwrap();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/store/.sqlx")).unwrap() {
        let checked: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let (query, parameters) = (checked["query"].as_str().unwrap(), &checked["describe"]["parameters"]["Left"]);
        if query.contains("FROM outbox") && parameters[0] == "Int8Array" {
            let nulls = vec!["NULL"; parameters.as_array().unwrap().len()].join(", ");
            let explain = format!("PREPARE p{planned} AS {query}; EXPLAIN EXECUTE p{planned} ({nulls})");
            let plan = sqlx::raw_sql(AssertSqlSafe(explain)).fetch_all(&mut *db).await.unwrap();
            let plan = Vec::from_iter(plan.iter().map(|row| row.get::<&str, _>(0))).join("\n");
            assert!(plan.contains("outbox_pkey") && !plan.contains("outbox_due"), "{query}\n{plan}");
            planned += 1;
        }
    }
    assert!(planned >= 4, "{planned}");
}
