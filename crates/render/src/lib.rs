//! Renders a `TemplateInput` as an email: templates, translations, money and dates.

mod actions;
mod brand;
mod details;
mod formats;
mod page;
mod receipt;
mod remarks;
pub mod samples;
mod strings;
mod template_context;
mod templates;

use std::collections::HashMap;
use std::path::PathBuf;

use billhook_config::{self as settings, Settings};
use billhook_domain::{Email, Id, Kind, Sms, TeamEmail, TemplateInput};
use jiff::Timestamp;
use minijinja::Value;
use minijinja::value::Serde;

pub use self::actions::LinkSigner;
use self::brand::Brand;
pub use self::brand::validate_locales;
pub use self::page::Page;
use self::strings::Languages;
pub use self::strings::{has_language, list_languages};
use self::template_context::TemplateContext;
use self::templates::Templates;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: std::io::Error },
    /// `location` is a file and, where it is known, a line.
    #[error("{location}: {problem}")]
    Source { location: String, problem: String },
    #[error("there is no format for {0}")]
    Format(String),
    #[error("brand {0:?} is not defined in [brands]")]
    UnknownBrand(String),
}

/// A built-in file, or one from the team's own directory.
#[derive(Clone)]
struct SourceFile {
    name: String,
    /// The file path shown in error messages.
    path: String,
    text: String,
}

impl SourceFile {
    fn build_error(&self, line: Option<usize>, problem: impl ToString) -> Error {
        let location = line.map_or_else(|| self.path.clone(), |line| format!("{}, line {line}", self.path));
        Error::Source { location, problem: problem.to_string() }
    }

    fn get_line_number(&self, offset: usize) -> Option<usize> {
        Some(self.text.as_bytes().get(..offset)?.iter().filter(|&&byte| byte == b'\n').count() + 1)
    }
}

pub struct Renderer {
    /// Keyed by account id and brand name. The name is `None` for the account's default brand.
    brands: HashMap<(Id, Option<String>), Brand>,
    languages: Languages,
    templates: Templates,
    version: String,
}

impl Renderer {
    /// Compiles the templates and translations once. Custom files are rendered with sample data, so that an error in
    /// them fails at startup instead of in a customer's email.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        validate_locales(settings)?;
        let mut brands = HashMap::new();
        for account in &settings.accounts {
            brands.insert((account.id.clone(), None), Brand::new(&account.brand)?);
            for (rule, brand) in &account.brands {
                brands.insert((account.id.clone(), Some(rule.brand.clone())), Brand::new(brand)?);
            }
        }
        let own = settings.templates.dir.clone().map(read_directory).transpose()?.unwrap_or_default();
        let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
        let built_in = strings::BUILT_IN.iter().chain(&templates::BUILT_IN).copied();
        for (name, text) in built_in.chain(own.iter().map(|file| (&*file.name, &*file.text))) {
            digest.update(name.as_bytes());
            digest.update(text.as_bytes());
        }
        let (strings, layouts): (Vec<_>, Vec<_>) = own.into_iter().partition(|file| file.name.ends_with(".ftl"));
        let renderer = Self {
            brands,
            languages: Languages::new(&strings)?,
            templates: Templates::new(&layouts)?,
            version: hex::encode(&digest.finish().as_ref()[..6]),
        };
        renderer.validate_templates(&strings, &layouts)?;
        Ok(renderer)
    }

    fn validate_templates(&self, strings: &[SourceFile], layouts: &[SourceFile]) -> Result<(), Error> {
        let languages = strings.iter().map(|file| file.name.trim_end_matches(".ftl"));
        for language in languages.chain(layouts.first().map(|_| "en")) {
            let (brand, localizer) =
                (self.get_brand(&Id::default(), None)?, self.languages.get_localizer([language.to_owned()].iter())?);
            for template_input in samples::list_all() {
                self.templates.validate_templates(
                    layouts,
                    template_input.kind,
                    &Serde(&TemplateContext::build(&template_input, brand, &localizer, None)?).into(),
                )?;
            }
        }
        Ok(())
    }

    /// Returns a hash of the templates and translations. It is stored with each message, but is never part of its key.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Returns the names of the HTML and text templates of `kind`, in that order.
    pub fn list_template_names(&self, kind: Kind) -> [String; 2] {
        self.templates.names[kind as usize].clone()
    }

    fn get_brand(&self, account: &Id, name: Option<&str>) -> Result<&Brand, Error> {
        self.brands
            .get(&(account.clone(), name.map(str::to_owned)))
            .ok_or_else(|| Error::UnknownBrand(name.unwrap_or_default().to_owned()))
    }

    /// The address that the emails of `brand` come from.
    pub fn get_sender(&self, account: &Id, brand: Option<&str>) -> Option<&str> {
        self.get_brand(account, brand).ok().map(|brand| &*brand.from.address)
    }

    /// Returns the URL of the PDF to attach. `None` if `template_input` has no PDF or its brand has `attach_pdf` off.
    pub fn get_attachment_url<'a>(&self, account: &Id, template_input: &'a TemplateInput) -> Option<&'a str> {
        template_input
            .content
            .pdf_url
            .as_deref()
            .filter(|_| self.get_brand(account, template_input.brand.as_deref()).is_ok_and(|brand| brand.attach_pdf))
    }

    /// Renders an SMS: the email's subject, its button's URL, and the opt-out instructions.
    pub fn render_sms(
        &self,
        account: &Id,
        template_input: &TemplateInput,
        signer: Option<LinkSigner<'_>>,
    ) -> Result<Sms, Error> {
        let brand = self.get_brand(account, template_input.brand.as_deref())?;
        let localizer = self.languages.get_localizer(template_input.locales.iter().chain([&brand.locale]))?;
        let subject = TemplateContext::build(template_input, brand, &localizer, None)?.subject;
        // Carriers require the sender's name in the text.
        let head = if subject.contains(&brand.name) { subject } else { format!("{}: {subject}", brand.name) };
        let link = actions::select_actions(template_input, brand, signer).into_iter().next().map(|action| action.url);
        let lines: Vec<String> =
            [Some(head), link, Some(localizer.translate("sms-stop")?)].into_iter().flatten().collect();
        Ok(Sms { to: template_input.to.clone(), text: lines.join("\n") })
    }

    /// Completes an email to the team with the account's sender and an HTML part.
    pub fn render_team_email(&self, account: &Id, email: TeamEmail, date: Timestamp) -> Result<Email, Error> {
        let TeamEmail { to, subject, text } = email;
        let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
        let html = format!(r#"<div style="white-space:pre-wrap;font:15px/1.5 sans-serif">{escaped}</div>"#);
        let from = self.get_brand(account, None)?.from.clone();
        Ok(Email {
            from,
            to,
            reply_to: None,
            date,
            subject,
            text,
            html,
            archive: None,
            attachment: None,
            cc: Vec::new(),
        })
    }

    /// Renders `template_input` as an email. `signer` is `None` if billhook cannot serve signed links.
    pub fn render(
        &self,
        account: &Id,
        template_input: &TemplateInput,
        date: Timestamp,
        signer: Option<LinkSigner<'_>>,
    ) -> Result<Email, Error> {
        let brand = self.get_brand(account, template_input.brand.as_deref())?;
        let localizer = self.languages.get_localizer(template_input.locales.iter().chain([&brand.locale]))?;
        let mut template_context = TemplateContext::build(template_input, brand, &localizer, signer)?;
        let values = Value::from(Serde(&template_context));
        let (text, mut html) = (
            self.templates.render_text(template_input.kind, &values)?,
            self.templates.render_html(template_input.kind, &values)?,
        );
        // Drop receipt lines from the HTML until it fits, so that the totals stay visible. The text keeps every line.
        while is_too_large(&html) && template_context.drop_receipt_lines(&localizer, 400)? {
            html = self.templates.render_html(template_input.kind, &Serde(&template_context).into())?;
        }
        Ok(Email {
            from: brand.from.clone(),
            to: template_input.to.clone(),
            reply_to: brand.reply_to.clone(),
            date,
            subject: template_context.subject,
            text,
            html,
            archive: brand.archive.as_ref().map(|archive| archive.address.clone()),
            attachment: None,
            cc: template_input.cc.clone(),
        })
    }
}

/// In bytes. Gmail clips a message at about 102 KB.
const LARGEST_HTML: usize = 80_000;

/// Whether `html` exceeds `LARGEST_HTML` in quoted-printable, with line breaks. Encoding never quadruples the size.
fn is_too_large(html: &str) -> bool {
    let escaped = || html.bytes().filter(|&byte| byte == b'=' || byte == b'\n' || !byte.is_ascii()).count();
    html.len() > LARGEST_HTML / 4 && (html.len() + 2 * escaped()) * 78 / 73 > LARGEST_HTML
}

fn read_directory(directory: PathBuf) -> Result<Vec<SourceFile>, Error> {
    let unreadable = |path: &PathBuf| {
        let path = path.clone();
        |source| Error::Unreadable { path, source }
    };
    let mut files = Vec::new();
    for entry in std::fs::read_dir(&directory).map_err(unreadable(&directory))? {
        let entry = entry.map_err(unreadable(&directory))?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        // Skip the hidden and temporary files that editors and mounted ConfigMaps create.
        if !name.starts_with('.') && [".ftl", ".mjml", ".txt"].iter().any(|ending| name.ends_with(ending)) {
            let text = billhook_runtime::text::read_text_file(&path).map_err(unreadable(&path))?.replace("\r\n", "\n");
            files.push(SourceFile { name, path: path.display().to_string(), text });
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}
