//! Sample template inputs, for previews and for validating custom templates.

use billhook_domain::{Content, Kind, TemplateInput, Variant};

/// Returns a sample of every variant of every kind, plus one test-mode sample per kind for a guest with minimal data.
pub fn list_all() -> impl Iterator<Item = TemplateInput> {
    let complete = Kind::customer_kinds()
        .flat_map(|kind| kind.descriptor().variants.iter().map(move |&variant| build_template_input(kind, variant)));
    complete.chain(Kind::customer_kinds().map(|kind| {
        let sample = build_template_input(kind, kind.descriptor().variants[0]);
        let content = Content { number: None, decline: None, page_url: None, pdf_url: None, ..sample.content };
        TemplateInput { name: None, customer: None, livemode: false, content, ..sample }
    }))
}

pub fn build_template_input(kind: Kind, variant: Variant) -> TemplateInput {
    TemplateInput {
        kind,
        to: "customer@example.com".into(),
        name: Some("Sample Customer".into()),
        cc: Vec::new(),
        time_zone: None,
        locales: Vec::new(),
        brand: None,
        customer: Some("cus_sample".into()),
        is_recipient_verified: true,
        is_account_holder: true,
        livemode: true,
        content: (kind.descriptor().build_sample)(variant),
    }
}
