//! Browser tests of the console and of the email layout.

use actix_web::{HttpResponse, web};
use billhook_config::Settings;
use billhook_domain::{Id, Kind, TemplateInput};
use billhook_render::{Renderer, samples};
use billhook_testkit::TestServer;
use billhook_testkit::providers::Fault;
use billhook_testkit::story::{HOUR, MINUTE};
use serde_json::json;

use crate::harness::*;

const REASON_INPUT_XPATH: &str = "//details[@open]//input[@name='reason']";

#[tokio::test]
async fn operator_searches_marks_as_sent_and_replays_in_a_browser() {
    let (env, mut s) =
        (TestEnvironment::new("smtp", "").await.with_pipeline_services().await.with_console().await, new_story());
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    s.at(MINUTE).pay_invoice(&invoice);
    s.at(2 * MINUTE).emit("customer.updated", &customer, json!({"email": "kim@new.example"}));
    env.provider.state().faults.push_back(Fault::DropReply);
    env.deliver_story(&mut s, HOUR).await;
    let browser = Browser::start().await;

    browser.open(&env.console_url("/queue")).await;
    browser.enter("//input[@name='token']", "not-the-token").await;
    browser.wait_for_text("That token is not known").await;
    browser.enter("//input[@name='token']", ADMIN_TOKEN).await;
    browser.wait_for_text("may or may not have taken these").await;

    browser.enter("//input[@name='q']", "KIM@example.com").await;
    browser.wait_for_text("formerly kim@example.com").await;
    browser.wait_for_text("payment_failed suppressed stale").await;
    browser.wait_for_text("The invoice is paid.").await;

    browser.click("//a[b='receipt']").await;
    browser.wait_for_text("receipt: may have been sent").await;
    browser.wait_for_frame_text("We received your payment of $49.00").await;
    browser.click("//summary[.='Mark as sent']").await;
    browser.enter(REASON_INPUT_XPATH, "the relay's log has it").await;
    browser.wait_for_text("receipt: accepted, delivery unknown").await;

    browser.click("//nav/a[.='Events']").await;
    browser.click("//option[.='all that match']").await;
    browser.click("//button[.='Preview']").await;
    browser.wait_for_text("Replay: 6 events").await;
    browser.wait_for_text("This causes no emails.").await;
    browser.enter("//input[@name='reason']", "after the upgrade").await;
    browser.wait_for_text("Done: replay, 6 changed.").await;
    env.run_until(2 * HOUR).await;
    assert_eq!(env.query_column("SELECT state || replays FROM events").await, ["processed1"; 6]);
    assert_eq!(env.list_emails().len(), 1);

    browser.click("//nav/a[.='Audit log']").await;
    browser.wait_for_text("the relay's log has it").await;
    browser.click("//button[.='Sign out']").await;
    browser.wait_for_text("The first token is").await;
    browser.open(&env.console_url("/queue")).await;
    browser.wait_for_text("The first token is").await;
    browser.quit().await;
}

#[tokio::test]
async fn a_long_name_does_not_make_an_email_wider_than_a_phone() {
    let renderer = Renderer::new(&Settings::new("", SETTINGS, []).unwrap()).unwrap();
    let (long, mut page) = ("W".repeat(200), String::from("<!doctype html><body>"));
    for locale in ["en", "de", "ar"] {
        for kind in [Kind::Receipt, Kind::PaymentFailed, Kind::PlanChanged] {
            let sample = samples::build_template_input(kind, kind.descriptor().variants[0]);
            let mut template_input = TemplateInput { name: Some(long.clone()), locales: vec![locale.into()], ..sample };
            template_input.content.plan.iter_mut().for_each(|line| line.name = Some(long.clone()));
            if let Some(document) = &mut template_input.content.document {
                document.lines[0].description = Some(long.clone());
            }
            let html = renderer.render(&Id::default(), &template_input, time(0), None).unwrap().html;
            let html = html.replace('&', "&amp;").replace('"', "&quot;");
            page += &format!(r#"<iframe width="320" scrolling="no" srcdoc="{html}"></iframe>"#);
        }
    }
    page += "<script>onload = () => {
        const emails = [...document.querySelectorAll('iframe')].map(frame => frame.contentDocument.documentElement);
        const fit = emails.filter(email => email.textContent.includes('WWWW') && email.scrollWidth <= 320);
        document.body.append(`${fit.length} of ${emails.length} fit`);
    }</script>";
    let page = web::Data::new(page);
    let show = async |page: web::Data<String>| {
        HttpResponse::Ok().content_type("text/html; charset=utf-8").body(page.get_ref().clone())
    };
    let site =
        TestServer::serve(0, move |routes| _ = routes.app_data(page.clone()).route("/", web::get().to(show))).unwrap();
    let browser = Browser::start().await;
    browser.open(&site.url()).await;
    browser.wait_for_text("9 of 9 fit").await;
    browser.quit().await;
}
