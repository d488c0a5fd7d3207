//! The translations, and language selection.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};
use icu_locale_core::{LanguageIdentifier, Locale};

use crate::formats::LocaleFormats;
use crate::{Error, SourceFile};

macro_rules! locales {
    ($($language:literal),*) => {
        &[$(($language, include_str!(concat!("../locales/", $language, ".ftl")))),*]
    };
}

pub(crate) const BUILT_IN: &[(&str, &str)] = locales!["en", "de", "es", "fr", "it", "nl", "pt-BR", "ja", "zh", "ar"];

pub fn list_languages() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(language, _)| *language)
}

/// Returns the `BUILT_IN` index of the language for a `tag` such as `de-CH` or `pt_PT`, and the locale for formatting.
pub(crate) fn match_locale(tag: &str) -> Option<(usize, LanguageIdentifier)> {
    let requested = tag.replace('_', "-").parse::<Locale>().ok()?.id;
    let index =
        list_languages().position(|language| language.split('-').next() == Some(requested.language.as_str()))?;
    Some((index, (requested.language, None, requested.region).into()))
}

/// Whether there is a translation for a tag such as `de-CH`.
pub fn has_language(tag: &str) -> bool {
    match_locale(tag).is_some()
}

struct Language {
    /// Parsed on first use.
    bundle: OnceLock<FluentBundle<FluentResource>>,
    /// The team's custom file for this language, if any.
    own: Option<SourceFile>,
}

pub(crate) struct Languages {
    languages: Vec<Language>,
    formats: Mutex<HashMap<LanguageIdentifier, Arc<LocaleFormats>>>,
}

fn build_bundle(index: usize) -> FluentBundle<FluentResource> {
    let (language, text) = BUILT_IN[index];
    let mut bundle = FluentBundle::new_concurrent(language.parse().into_iter().collect());
    // Unicode isolation marks keep a Latin name or an amount contiguous within right-to-left text.
    bundle.set_use_isolating(is_right_to_left(language));
    bundle.add_resource_overriding(FluentResource::try_new(text.to_owned()).unwrap_or_else(|(readable, _)| readable));
    bundle
}

fn is_right_to_left(language: &str) -> bool {
    language == "ar"
}

impl Languages {
    pub(crate) fn new(own: &[SourceFile]) -> Result<Self, Error> {
        let mut all: Vec<_> = list_languages().map(|_| Language { bundle: OnceLock::new(), own: None }).collect();
        for file in own {
            let index = list_languages()
                .position(|language| file.name.strip_suffix(".ftl") == Some(language))
                .ok_or_else(|| {
                    file.build_error(
                        None,
                        format!(
                            "name it after one of these languages: {}",
                            list_languages().collect::<Vec<_>>().join(", ")
                        ),
                    )
                })?;
            all[index] = Language { bundle: add_overrides(build_bundle(index), file)?.into(), own: Some(file.clone()) };
        }
        Ok(Self { languages: all, formats: Mutex::default() })
    }

    /// Returns the localizer for the first of `preferences` that has a translation.
    pub(crate) fn get_localizer<'a>(
        &self,
        mut preferences: impl Iterator<Item = &'a String>,
    ) -> Result<Localizer<'_>, Error> {
        let (index, locale) =
            preferences.find_map(|tag| match_locale(tag)).ok_or_else(|| Error::Format("any language".into()))?;
        let mut known = self.formats.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&locale) {
            known.insert(locale.clone(), Arc::new(LocaleFormats::new(locale.clone().into())?));
        }
        let Language { bundle: parsed, own } = &self.languages[index];
        let (language, formats) = (BUILT_IN[index].0, known[&locale].clone());
        Ok(Localizer { language, formats, bundle: parsed.get_or_init(|| build_bundle(index)), own: own.as_ref() })
    }
}

/// Returns the number of the line in `file` on which the Fluent message `id` begins.
fn get_line_number(file: &SourceFile, id: &str) -> Option<usize> {
    let begins = |line: &str| line.strip_prefix(id).is_some_and(|rest| rest.trim_start().starts_with('='));
    file.text.lines().position(begins).map(|index| index + 1)
}

/// The Fluent variables available to every kind's subject, heading and body.
pub(crate) const WORDING_VARIABLES: [&str; 8] =
    ["brand", "variant", "amount", "date", "dated", "number", "card", "certainty"];

/// Returns the variables (with their `$`) and the ids of the other messages that `message` references.
fn list_references(message: &fluent_syntax::ast::Message<&str>) -> Vec<String> {
    let body =
        vec![fluent_syntax::ast::Entry::Message(fluent_syntax::ast::Message { comment: None, ..message.clone() })];
    let source = fluent_syntax::serializer::serialize(&fluent_syntax::ast::Resource { body });
    let names = source.split("{ ").skip(1).filter_map(|rest| rest.split([' ', '.', '\n']).next());
    names.filter(|name| name.starts_with(|c: char| c == '$' || c.is_alphabetic())).map(str::to_owned).collect()
}

/// Overrides the messages in `bundle` with those in the custom `file`. Fluent replaces a whole message, so each custom
/// message is first completed with the built-in attributes that it omits.
fn add_overrides(
    mut bundle: FluentBundle<FluentResource>,
    file: &SourceFile,
) -> Result<FluentBundle<FluentResource>, Error> {
    use fluent_syntax::ast::Entry;
    let syntax_error = |errors: Vec<fluent_syntax::parser::ParserError>| {
        file.build_error(file.get_line_number(errors[0].pos.start), &errors[0])
    };
    let mut own = fluent_syntax::parser::parse(&*file.text).map_err(|(_, errors)| syntax_error(errors))?;
    let built_in = BUILT_IN.iter().find(|(language, _)| file.name.starts_with(language)).map_or("", |(_, text)| text);
    let built_in = fluent_syntax::parser::parse(built_in).unwrap_or_else(|(readable, _)| readable);
    for entry in &mut own.body {
        let Entry::Message(message) = entry else { continue };
        let build_error = |problem| file.build_error(get_line_number(file, message.id.name), problem);
        let original = built_in.body.iter().find_map(|entry| match entry {
            Entry::Message(original) if original.id == message.id => Some(original),
            _ => None,
        });
        let original =
            original.ok_or_else(|| build_error(format!("there is no string `{}` to replace", message.id.name)))?;
        if let Some(part) =
            message.attributes.iter().find(|part| original.attributes.iter().all(|known| known.id != part.id))
        {
            return Err(build_error(format!("`{}` has no part `.{}`", message.id.name, part.id.name)));
        }
        if message.value.is_some() != original.value.is_some() {
            return Err(build_error(format!(
                "say which part of `{}` this is: `.subject`, `.heading` or `.body`",
                message.id.name
            )));
        }
        // Sample emails do not use every message, so the references of each are checked statically.
        let allowed = list_references(original);
        let is_message_text =
            original.value.is_none() || matches!(original.id.name, "settled" | "after-trial" | "payment-step");
        let is_known = |name: &String| {
            let is_string =
                built_in.body.iter().any(|entry| matches!(entry, Entry::Message(known) if known.id.name == name));
            is_string
                || allowed.contains(name)
                || (is_message_text && name.strip_prefix('$').is_some_and(|name| WORDING_VARIABLES.contains(&name)))
        };
        if let Some(name) = list_references(message).iter().find(|name| !is_known(name)) {
            return Err(build_error(format!("in `{}`: there is no `{name}` to use", message.id.name)));
        }
        // Fluent uses the first of two attributes with the same name, so the custom one takes precedence.
        message.attributes.extend(original.attributes.iter().cloned());
    }
    let completed = FluentResource::try_new(fluent_syntax::serializer::serialize(&own));
    bundle.add_resource_overriding(completed.map_err(|(_, errors)| syntax_error(errors))?);
    Ok(bundle)
}

/// One recipient's language and formats.
pub(crate) struct Localizer<'a> {
    pub language: &'static str,
    pub formats: Arc<LocaleFormats>,
    bundle: &'a FluentBundle<FluentResource>,
    own: Option<&'a SourceFile>,
}

impl Localizer<'_> {
    pub(crate) fn is_right_to_left(&self) -> bool {
        is_right_to_left(self.language)
    }

    pub(crate) fn translate(&self, id: &str) -> Result<String, Error> {
        self.format(id, None, None)
    }

    pub(crate) fn translate_with<const N: usize>(
        &self,
        id: &str,
        arguments: [(&str, &str); N],
    ) -> Result<String, Error> {
        self.format(id, None, Some(&arguments.into_iter().collect()))
    }

    /// Formats message `id` or its attribute `part`. Fluent returns text even on failure, so its errors are checked.
    pub(crate) fn format(
        &self,
        id: &str,
        part: Option<&str>,
        arguments: Option<&FluentArgs<'_>>,
    ) -> Result<String, Error> {
        let message = self.bundle.get_message(id);
        let pattern =
            message.and_then(|message| part.map_or(message.value(), |part| Some(message.get_attribute(part)?.value())));
        let mut errors = Vec::new();
        let text = pattern.map(|pattern| self.bundle.format_pattern(pattern, arguments, &mut errors).into_owned());
        let problem = match (text, errors.first()) {
            (Some(text), None) => return Ok(text),
            (_, Some(error)) => format!("in `{id}`: {error}"),
            (None, None) => format!("`{id}` lacks {}", part.unwrap_or("its text")),
        };
        Err(match self.own {
            Some(file) => file.build_error(get_line_number(file, id), problem),
            None => Error::Source { location: format!("{}.ftl", self.language), problem },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    /// Returns each message's attributes, variables and named variants, except the per-language plural categories.
    fn list_message_variables(text: &str) -> BTreeMap<String, BTreeSet<String>> {
        let resource = fluent_syntax::parser::parse_runtime(text).map_err(|(_, errors)| errors).unwrap();
        let outlines = resource.body.into_iter().map(|entry| {
            let source = fluent_syntax::serializer::serialize(&fluent_syntax::ast::Resource { body: vec![entry] });
            let words = source.split(|c: char| c.is_whitespace() || "{}*".contains(c));
            let is_plural = |word: &str| ["[1]", "[2]", "[zero]", "[one]", "[two]", "[few]", "[many]"].contains(&word);
            let is_key = |word: &str| word.starts_with('[') && word[1..].starts_with(|c: char| c.is_ascii_lowercase());
            let marks = words.filter(|word| {
                word.starts_with('$') || [".subject", ".heading", ".body"].contains(word) || is_key(word)
            });
            (
                source.split(' ').next().unwrap().to_owned(),
                marks.filter(|word| !is_plural(word)).map(str::to_owned).collect(),
            )
        });
        outlines.collect()
    }

    #[test]
    fn every_language_has_every_string_variant_and_variable() {
        let english = list_message_variables(BUILT_IN[0].1);
        assert!(english["payment_failed"].is_superset(&["$date", "[void]", ".body"].map(String::from).into()));
        for (language, text) in &BUILT_IN[1..] {
            let translated = list_message_variables(text);
            assert_eq!(translated.keys().collect::<Vec<_>>(), english.keys().collect::<Vec<_>>(), "{language}");
            for (id, marks) in &english {
                assert_eq!(&translated[id], marks, "{language}: {id}");
            }
        }
    }

    #[test]
    fn a_region_falls_back_to_its_language_and_keeps_its_formats() {
        let matched = |tag| match_locale(tag).map(|(index, locale)| (BUILT_IN[index].0, locale.to_string()));
        assert_eq!(matched("de_CH"), Some(("de", "de-CH".into())));
        assert_eq!(matched("PT-pt"), Some(("pt-BR", "pt-PT".into())));
        assert_eq!((matched("sv"), matched("auto"), matched("")), (None, None, None));
    }
}
