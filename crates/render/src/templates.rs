//! The layout templates. MJML is compiled once, before data is filled in, so customer text never reaches its parser.

use billhook_domain::Kind;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use mrml::prelude::parser::WarningKind;
use mrml::prelude::render::RenderOptions;

use crate::{Error, SourceFile};

pub(crate) const BUILT_IN: [(&str, &str); 2] = [
    ("layout.mjml", include_str!("../templates/layout.mjml")),
    ("layout.txt", include_str!("../templates/layout.txt")),
];

pub(crate) struct Templates {
    environment: Environment<'static>,
    /// For each kind, the names of its HTML and text templates.
    pub names: Vec<[String; 2]>,
}

fn convert_jinja_error(file: &SourceFile, error: &minijinja::Error) -> Error {
    let problem =
        error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
    file.build_error(error.line(), problem)
}

/// Returns the byte offset and name of each MJML tag in `text`.
fn find_tags(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let name = |at: usize| text[at + 1..].split(|c: char| c != '-' && !c.is_alphanumeric()).next();
    text.match_indices("<mj-").filter_map(move |(at, _)| Some((at, name(at)?)))
}

fn compile(file: &SourceFile) -> Result<String, Error> {
    let parsed = mrml::parse(&file.text).map_err(|error| {
        use mrml::prelude::parser::Error::*;
        let line = match &error {
            UnexpectedElement { position, .. }
            | UnexpectedToken { position, .. }
            | MissingAttribute { position, .. }
            | InvalidAttribute { position, .. }
            | InvalidFormat { position, .. } => file.get_line_number(position.start),
            ParserError { source, .. } => Some(source.pos().row as usize),
            _ => None,
        };
        file.build_error(line, billhook_runtime::format_error_chain(&error))
    })?;
    // mrml only warns about an unexpected element, which would then be missing from every email.
    if let Some(unknown) = parsed.warnings.iter().find(|warning| warning.kind == WarningKind::UnexpectedElement) {
        return Err(file
            .build_error(file.get_line_number(unknown.span.start), "`<mjml>` takes only `<mj-head>` and `<mj-body>`"));
    }
    // The default fonts would load Roboto from Google, which would reveal to Google who opens each email.
    let options = RenderOptions { fonts: Default::default(), disable_comments: true, ..RenderOptions::default() };
    let mut html = parsed.element.render(&options).map_err(|error| file.build_error(None, error))?;
    // mrml copies unknown tags to the HTML output unchanged.
    if let Some(tag) = find_tags(&html).next().map(|(_, tag)| tag) {
        let line = find_tags(&file.text).find(|(_, other)| *other == tag).and_then(|(at, _)| file.get_line_number(at));
        return Err(file.build_error(line, format!("`<{tag}>` is no MJML tag, or does not belong there")));
    }
    // Webmail strips `<body>`, so copy its class to the inner block, or dark mode would apply only in part.
    if let Some(class) = html.split(r#"<body class=""#).nth(1).and_then(|rest| rest.split('"').next()) {
        html = html.replacen(r#" role="article""#, &format!(r#" class="{class}" role="article""#), 1);
    }
    Ok(html.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}

impl Templates {
    pub(crate) fn new(own: &[SourceFile]) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment
            .set_auto_escape_callback(|name| if name.ends_with(".txt") { AutoEscape::None } else { AutoEscape::Html });
        environment
            .set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build().unwrap_or_default());
        // Terminates an infinite loop in a template. The limit is far above what the longest invoice needs.
        environment.set_fuel(Some(2_000_000));
        let built_in =
            BUILT_IN.map(|(name, text)| SourceFile { name: name.into(), path: name.into(), text: text.into() });
        for file in built_in.iter().chain(own) {
            let (stem, ending) = file.name.rsplit_once('.').unwrap_or_default();
            if stem != "layout" && !Kind::customer_kinds().any(|kind| kind.name() == stem) {
                return Err(file.build_error(None, "name it after a kind of message, such as `receipt`, or `layout`"));
            }
            // Parse the source first, since an error in the compiled form would have the wrong line number.
            environment
                .template_from_named_str(&file.name, &file.text)
                .map_err(|error| convert_jinja_error(file, &error))?;
            let text = if ending == "mjml" { compile(file)? } else { file.text.clone() };
            environment
                .add_template_owned(file.name.clone(), text)
                .map_err(|error| file.build_error(None, error.kind()))?;
        }
        let page = SourceFile {
            name: "page.html".into(),
            path: "page.html".into(),
            text: include_str!("../templates/page.html").into(),
        };
        environment
            .add_template_owned(page.name.clone(), page.text.clone())
            .map_err(|error| convert_jinja_error(&page, &error))?;
        let name = |kind, ending| {
            Some(format!("{kind}.{ending}"))
                .filter(|name| own.iter().any(|file| file.name == *name))
                .unwrap_or(format!("layout.{ending}"))
        };
        Ok(Self { environment, names: Kind::all().map(|kind| [name(kind, "mjml"), name(kind, "txt")]).collect() })
    }

    /// Renders the uncompiled custom templates (`own`) of `kind`, so that an error has its source line number.
    pub(crate) fn validate_templates(
        &self,
        own: &[SourceFile],
        kind: Kind,
        template_context: &Value,
    ) -> Result<(), Error> {
        for file in own.iter().filter(|file| self.names[kind as usize].contains(&file.name)) {
            self.environment
                .render_named_str(&file.name, &file.text, template_context.clone())
                .map_err(|error| convert_jinja_error(file, &error))?;
        }
        self.render_html(kind, template_context).and(self.render_text(kind, template_context)).map(drop)
    }

    pub(crate) fn render_html(&self, kind: Kind, template_context: &Value) -> Result<String, Error> {
        self.render_template(&self.names[kind as usize][0], template_context)
    }

    pub(crate) fn render_text(&self, kind: Kind, template_context: &Value) -> Result<String, Error> {
        self.render_template(&self.names[kind as usize][1], template_context)
    }

    pub(crate) fn render_template(&self, name: &str, values: &Value) -> Result<String, Error> {
        let filled = self.environment.get_template(name).and_then(|template| template.render(values.clone()));
        filled.map_err(|error| Error::Source { location: name.into(), problem: error.kind().to_string() })
    }
}
