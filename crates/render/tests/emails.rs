//! Tests of rendered emails. `INSTA_UPDATE=always make test` regenerates the snapshots.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use billhook_config::Settings;
use billhook_domain::{Email, Id, Kind, Line, TemplateInput, Variant};
use billhook_render::{Renderer, list_languages, samples};

const BRAND: &str = r#"
brand.name = "Acme"
brand.from = "Acme <billing@acme.example>"
brand.support_url = "https://acme.example/help"
brand.billing_url = "https://acme.example/billing?tab=1"
"#;

fn build_renderer(more: &str) -> Result<Renderer, billhook_render::Error> {
    Renderer::new(&Settings::new("test", &format!("{BRAND}{more}"), []).unwrap())
}

fn render(renderer: &Renderer, template_input: &TemplateInput) -> Email {
    renderer.render(&Id::default(), template_input, jiff::Timestamp::UNIX_EPOCH, None).unwrap()
}

/// Decodes the entities in `html`, so that its text and URLs can be compared with the plain text part.
fn decode_entities(html: &str) -> String {
    let entities = [("&#x2f;", "/"), ("&#x27;", "'"), ("&quot;", "\""), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    entities.iter().fold(html.to_owned(), |html, (entity, c)| html.replace(entity, c))
}

#[test]
fn every_kind_reads_as_its_snapshot() {
    let renderer = build_renderer("").unwrap();
    for kind in Kind::customer_kinds() {
        let emails = kind
            .descriptor()
            .variants
            .iter()
            .map(|&variant| render(&renderer, &samples::build_template_input(kind, variant)));
        let texts: Vec<String> = emails.map(|email| format!("Subject: {}\n\n{}", email.subject, email.text)).collect();
        insta::assert_snapshot!(kind.name(), texts.join("\n========\n"));
    }
    insta::assert_snapshot!(
        "receipt_html",
        render(&renderer, &samples::build_template_input(Kind::Receipt, Variant::Charged)).html
    );
}

#[test]
fn both_parts_say_the_same_in_every_language() {
    let renderer = build_renderer("").unwrap();
    for language in list_languages() {
        for template_input in samples::list_all() {
            let email = render(&renderer, &TemplateInput { locales: vec![language.into()], ..template_input.clone() });
            let html = decode_entities(&email.html);
            for word in
                email.text.split([' ', '\n', '：']).map(|word| word.trim_end_matches([':', '*', '\u{a0}', '\u{202f}']))
            {
                assert!(html.contains(word), "{language} {}: the HTML lacks {word:?}", template_input.kind);
            }
            let is_rtl = language == "ar";
            assert_eq!(
                (html.contains(r#"dir="rtl""#), html.contains("direction:ltr")),
                (is_rtl, !is_rtl),
                "{language}"
            );
            assert!(
                !email.subject.contains(['\u{2068}', '{', '\n'])
                    && !email.text.contains('{')
                    && !html.contains("fonts.g")
            );
        }
    }
}

#[test]
fn stripes_text_stays_text_in_every_part() {
    const HOSTILE: &str = r#"</td><script>x</script>"'&amp; {{ 6 * 7 }} {% raw %} { $brand } <mj-raw>"#;
    let renderer = build_renderer("").unwrap();
    for mut template_input in samples::list_all() {
        let (hostile, content) = (|| Some(HOSTILE.to_owned()), &mut template_input.content);
        (template_input.name, content.number) = (hostile(), hostile());
        content.page_url = Some(r#"https://invoice.stripe.com/"><script>"#.into());
        content.plan.iter_mut().chain(&mut content.previous_plan).for_each(|line| line.name = hostile());
        content.card.iter_mut().for_each(|card| card.last4 = HOSTILE.into());
        if let Some(document) = &mut content.document {
            (document.lines[0].description, document.customer_name) = (hostile(), hostile());
            (document.customer_address, document.customer_tax_ids) = (vec![HOSTILE.into()], vec![HOSTILE.into()]);
            document.taxes.iter_mut().for_each(|tax| tax.rate.as_mut().unwrap().name = HOSTILE.into());
            (document.memo, document.footer) = (hostile(), hostile());
            document.custom_fields = vec![(HOSTILE.into(), HOSTILE.into())];
        }
        let email = render(&renderer, &template_input);
        assert!(!email.html.contains("<script") && !email.html.contains("<mj-"), "{}", template_input.kind);
        let (body, count) = (email.html.split_once("<h1").unwrap().1, email.text.matches(HOSTILE).count());
        assert!(count >= 2 && decode_entities(body).matches(HOSTILE).count() == count, "{}", template_input.kind);
    }
    let mut template_input = samples::build_template_input(Kind::Receipt, Variant::Charged);
    template_input.content.number = Some("A&B\r\nBcc: x@example.net".into());
    assert_eq!(render(&renderer, &template_input).subject, "Your receipt from Acme (A&B  Bcc: x@example.net)");
}

#[test]
fn the_html_stays_under_80_kb_and_the_text_keeps_every_line() {
    let renderer = build_renderer("").unwrap();
    for (count, is_complete) in [(60, true), (1000, false)] {
        let mut template_input = TemplateInput {
            locales: vec!["ar".into()],
            ..samples::build_template_input(Kind::Receipt, Variant::Charged)
        };
        let lines = &mut template_input.content.document.as_mut().unwrap().lines;
        *lines =
            vec![Line { description: Some("A seat on the plan for larger teams".into()), ..lines[0].clone() }; count];
        let email = render(&renderer, &template_input);
        assert!(email.html.len() < 80_000 && email.html.contains("73.19"));
        assert_eq!(
            (email.text.matches("A seat").count(), email.html.matches("A seat").count() == count),
            (count, is_complete)
        );
    }
}

fn build_renderer_with_files(files: &[(&str, &str)]) -> Result<Renderer, String> {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(directory.path().join(name), text).unwrap());
    let path = directory.path().display().to_string();
    build_renderer(&format!("templates.dir = '{path}'"))
        .map_err(|error| error.to_string().replace(&format!("{path}/"), ""))
}

const MJML: &str = "<mjml>\n<mj-body>\n<mj-section><mj-column>\n<mj-text>Own: {{ greeting }}</mj-text>\n</mj-column></mj-section>\n</mj-body>\n</mjml>";

#[test]
fn a_team_replaces_one_string_one_template_or_the_layout() {
    let strings = "\u{feff}receipt =\r\n    .subject = Thanks for { $amount }\r\ngreeting-named = Hi { $name }!\r\n";
    let own = build_renderer_with_files(&[
        ("en.ftl", strings),
        ("refund_issued.mjml", MJML),
        ("layout.txt", "{{ heading }}"),
        (".hidden.ftl", "!"),
    ])
    .unwrap();
    let [receipt, refund] = [Kind::Receipt, Kind::RefundIssued]
        .map(|kind| render(&own, &samples::build_template_input(kind, Variant::Charged)));
    assert_eq!((&*receipt.subject, &*receipt.text), ("Thanks for $73.19", "Your receipt"));
    assert!(
        receipt.html.contains("Amount paid")
            && refund.html.contains("Own: Hi Sample Customer!")
            && !receipt.html.contains("Own:")
    );
    assert_ne!(own.version(), build_renderer("").unwrap().version());
}

#[test]
fn a_layout_keeps_its_bodys_class_for_webmail_and_may_have_tags_in_comments() {
    let head = r#"<mj-head><mj-attributes><mj-class name="all" css-class="own" /></mj-attributes></mj-head>"#;
    for body in [r#"<mj-body css-class="own">"#.into(), format!(r#"{head}<mj-body mj-class="all">"#)] {
        let layout = MJML.replace("<mj-body>", &body).replace("Own:", "<!-- <mj-image /> -->");
        let own = build_renderer_with_files(&[("layout.mjml", &layout)]).unwrap();
        let html = render(&own, &samples::build_template_input(Kind::Receipt, Variant::Charged)).html;
        assert!(html.contains(r#" class="own" role="article""#), "{html}");
    }
}

#[test]
fn a_mistake_in_a_teams_file_stops_the_start_with_its_file_and_line() {
    for (name, text, expected) in [
        ("en.ftl", "\n\ngreeting Hello", "en.ftl, line 3: "),
        ("de.ftl", "\ngreting = Hallo", "de.ftl, line 2: there is no string `greting`"),
        ("de.ftl", "\n\nreceipt =\n  .subject = { $betrag }", "de.ftl, line 3: in `receipt`: "),
        ("en.ftl", "receipt =\n  .subjct = Hi", "en.ftl, line 1: `receipt` has no part `.subjct`"),
        ("en.ftl", "\npage-expired = { $nope }", "en.ftl, line 2: in `page-expired`: there is no `$nope`"),
        ("en.ftl", "more-lines = { nope }", "en.ftl, line 1: in `more-lines`: there is no `nope`"),
        ("sv.ftl", "", "sv.ftl: name it after one of these languages"),
        ("reciept.txt", "", "reciept.txt: name it after a kind of message"),
        ("layout.txt", "\n{% if %}", "layout.txt, line 2: syntax error"),
        ("layout.txt", "\n\n{{ button.url }}", "layout.txt, line 3: undefined value"),
        ("receipt.mjml", &MJML.replace("greeting", "greting"), "receipt.mjml, line 4: undefined value"),
        ("layout.mjml", &MJML.replace("<mj-text>", "<mj-text color=>"), "layout.mjml, line 4: "),
        ("layout.mjml", &MJML.replace("</mj-body>", "</mj-body><mj-bdy></mj-bdy>"), "layout.mjml, line 6: "),
        ("layout.mjml", &MJML.replace("mj-text", "mj-txt"), "layout.mjml, line 4: `<mj-txt>` is no MJML tag"),
        ("layout.mjml", &MJML.replace("mj-text", "mj-col"), "layout.mjml, line 4: `<mj-col>` is no MJML tag"),
    ] {
        let error = build_renderer_with_files(&[(name, text)]).err().unwrap_or_default();
        assert!(error.starts_with(expected), "{error:?} should start with {expected:?}");
    }
}

#[test]
fn a_receipt_links_to_cancelling_without_a_signed_link_for_the_archive_or_a_payer() {
    let sign = |_| "https://billing.acme.example/signed".to_owned();
    for (brand, is_account_holder, expected) in [
        (
            "billing_url = 'https://acme.example/billing'",
            true,
            "https://acme.example/billing?intent=manage_subscription",
        ),
        ("", true, "https://billing.acme.example/signed"),
        ("support_url = 'https://acme.example/help'", false, "https://acme.example/help"),
        ("archive = 'archive@acme.example'", true, "mailto:billing@acme.example"),
    ] {
        let settings =
            Settings::new("", &format!("[brand]\nname = 'Acme'\nfrom = 'billing@acme.example'\n{brand}"), []).unwrap();
        let input =
            TemplateInput { is_account_holder, ..samples::build_template_input(Kind::Receipt, Variant::Charged) };
        let email = Renderer::new(&settings)
            .unwrap()
            .render(&Id::default(), &input, jiff::Timestamp::UNIX_EPOCH, Some(&sign))
            .unwrap();
        assert!(email.text.contains(&format!("Cancel subscription:\n{expected}\n")), "{}", email.text);
    }
}
