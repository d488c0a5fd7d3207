//! Billing scenario tests. Each scenario runs in both API shapes, against the simulator and against the real services
//! with a fake clock. All four runs must produce the expected messages.

use billhook_render::Renderer;
use billhook_testkit::story::{Shape, Story};

use crate::harness::*;

macro_rules! stories {
    ($(fn $name:ident($s:ident) $body:block)*) => {$(
        #[tokio::test]
        async fn $name() {
            $crate::stories::check_story(|$s| $body).await;
        }
    )*};
}

mod billing;
mod dunning;
mod off_by_default;
mod payments;
mod policies;
mod subscriptions;

struct Expected {
    /// The kind and the state.
    outcome: &'static str,
    at: i64,
    /// Phrases that the recipient, subject or text must contain. A phrase prefixed with `!` must be absent.
    phrases: Vec<&'static str>,
}

pub(crate) struct StoryTest {
    story: Story,
    settings: String,
    expected: Vec<Expected>,
}

impl std::ops::Deref for StoryTest {
    type Target = Story;

    fn deref(&self) -> &Story {
        &self.story
    }
}

impl std::ops::DerefMut for StoryTest {
    fn deref_mut(&mut self) -> &mut Story {
        &mut self.story
    }
}

impl StoryTest {
    fn add_setting(&mut self, line: &str) {
        self.settings += &format!("{line}\n");
    }

    fn enable_kinds(&mut self, kind: &str) {
        self.add_setting(&format!("messages.{kind}.owner = 'billhook'"));
    }

    /// Adds an expected message. A story must list every message, in the order in which they reach their final state.
    fn expect(&mut self, outcome: &'static str, at: i64, phrases: &[&'static str]) {
        self.expected.push(Expected { outcome, at, phrases: phrases.to_vec() });
    }
}

async fn check_story(build_story: impl Fn(&mut StoryTest)) {
    tokio::join!(check_in(Shape::Classic, &build_story), check_in(Shape::Current, &build_story));
}

async fn check_in(shape: Shape, build_story: &impl Fn(&mut StoryTest)) {
    let mut story_test =
        StoryTest { story: Story::new(shape, START, "t"), settings: String::new(), expected: Vec::new() };
    build_story(&mut story_test);
    let until = 400 * billhook_testkit::story::DAY;
    let env = TestEnvironment::started(&story_test.settings).await;
    let simulation = simulate(&env.settings(), &story_test.deliveries, until);
    let (renderer, messages) = (Renderer::new(&env.settings()).unwrap(), simulation.list_messages());
    let outcomes: Vec<_> =
        messages.iter().map(|m| (format!("{} {}", m.kind, m.state), m.changed_at.as_second() - START)).collect();
    let expected: Vec<_> =
        story_test.expected.iter().map(|expected| (expected.outcome.to_owned(), expected.at)).collect();
    assert_eq!(
        outcomes,
        expected,
        "{shape:?}: {:?}",
        messages.iter().map(|message| &message.reason).collect::<Vec<_>>()
    );

    env.deliver_story(&mut story_test.story, until).await;
    assert_eq!(env.list_messages().await.len(), messages.len(), "{shape:?}");
    let mut emails = env.list_emails();
    for (message, expected) in messages.iter().zip(&story_test.expected) {
        let columns =
            format!("concat_ws(' ', kind, state, abs(extract(epoch FROM changed_at - '{}')) <= 2)", message.changed_at);
        let row = env.query_column(&format!("SELECT {columns} FROM messages WHERE id = '{}'", message.id)).await;
        let reason = message.reason.as_ref().map(ToString::to_string);
        assert_eq!(row, [format!("{} t", expected.outcome)], "{shape:?}");
        assert_eq!(env.query_reasons(&format!("id = '{}'", message.id)).await, reason.as_slice(), "{shape:?}");

        let render = |template_input| {
            renderer
                .render(&message.transition.account_context.config_account_id, template_input, message.changed_at, None)
                .unwrap()
        };
        let email = simulation.template_inputs.get(&message.id).map(render);
        let output_text =
            email.as_ref().map_or(reason.clone().unwrap_or_default(), |e| format!("{} {} {}", e.to, e.subject, e.text));
        for phrase in &expected.phrases {
            assert_eq!(
                output_text.contains(phrase.trim_start_matches('!')),
                !phrase.starts_with('!'),
                "{shape:?}: {phrase:?} in:\n{output_text}"
            );
        }
        let sent: Vec<_> =
            emails.extract_if(.., |email| email.message_id == message.id.to_string()).map(|e| (e.to, e.html)).collect();
        let simulated = email.filter(|_| expected.outcome.ends_with(" sent")).map(|email| (email.to, email.html));
        assert!(
            sent == Vec::from_iter(simulated),
            "{shape:?}: the {} email that the services sent differs from the simulated one",
            message.kind
        );
    }
    assert_eq!(emails, []);
}
