//! Declares embeds and generated files.

use std::path::{Component, Path, PathBuf};

use gpumake_toolchain::Language;
use gpumake_toolchain::embed::Format;
use indexmap::IndexSet;

use super::declarations::{Declarations, NamedUse, common_keys};
use super::settings::{SettingsBuilder, check_names};
use super::template;
use super::values::{archs, choice};
use crate::files::normalize;
use crate::layout::paths_in;
use crate::manifest::{EmbedTable, GenerateTable, Located, Mistake, Scalar, SettingKeys, Text};
use crate::scope::Scope;
use crate::target::{Embed, Generate, Generator, Kind, Settings};

const FORMATS: [(&str, Option<Format>); 6] = [
    ("fatbin", Some(Format::Fatbin)),
    ("ptx", Some(Format::Ptx)),
    ("cubin", Some(Format::Cubin)),
    ("optix-ir", Some(Format::OptixIr)),
    ("source", Some(Format::Source)),
    ("bytes", None),
];

impl Declarations<'_> {
    pub(super) fn embeds(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        for table in &self.manifest.embed {
            let check = |scope: &Scope<'_>| check_names(scope, embed_keys(table));
            for (name, scope) in self.instances(outer, &common_keys!(table, None), check)? {
                let mut builder = SettingsBuilder::new(&scope, self.files);
                builder.add(embed_keys(table))?;
                let (settings, uses) = builder.finish_any();
                let embed = Embed {
                    format: choice(&scope, table.format.as_ref(), FORMATS, "format to embed")?,
                    prefix: scope.optional(&table.prefix)?,
                    archs: archs(&scope, table.archs.as_ref())?,
                };
                check_embedded(&name, &embed, &settings)?;
                self.declare(name, Kind::Embed(embed), (settings, uses));
            }
        }
        Ok(())
    }

    pub(super) fn generators(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        for table in &self.manifest.generate {
            let check = |scope: &Scope<'_>| {
                let mut paths = table.inputs.iter().chain(&table.outputs);
                paths.try_for_each(|text| scope.check(text))
            };
            for (name, scope) in self.instances(outer, &common_keys!(table, None), check)? {
                let generate = self.generate(&name, &scope, table)?;
                self.declare(name, Kind::Generate(generate), Default::default());
            }
        }
        Ok(())
    }

    /// Makes a generator use its program, if that is one of the project's own. If the program is
    /// left out, the generator is too, and does not fall back to a program on `PATH`.
    pub(super) fn use_own_generators(&mut self) {
        for target in &mut self.targets {
            if let Kind::Generate(generate) = &target.kind
                && let Some(program) = generate.generator.program()
                && self.programs.contains(program.as_str())
            {
                target.uses.push(NamedUse::needed(program.clone()));
            }
        }
    }

    fn generate(
        &self,
        name: &Text,
        scope: &Scope<'_>,
        table: &GenerateTable,
    ) -> Result<Generate, Mistake> {
        let folder = self.layout.generated(name);
        let written = scope.all(&table.outputs)?;
        let mut outputs = written.iter().map(output).collect::<Result<Vec<_>, _>>()?;
        let generator = match (&table.command, &table.template) {
            (Some(command), None) => {
                if let Some(name) = table.values.keys().next() {
                    return Err(name.mistake("`values` are for a template, not for a command"));
                }
                let out = Scalar::Text(folder.to_string_lossy().into_owned());
                self.command(&scope.with("out", out), command, &table.inputs)?
            }
            (None, Some(template)) => self.template(scope, table, template, &mut outputs)?,
            _ => {
                let message = format!("`{name}` needs either a `command` or a `template`");
                return Err(name.mistake(message));
            }
        };
        if outputs.is_empty() {
            return Err(name
                .mistake(format!("`{name}` lists no `outputs`"))
                .hint("name each file that the command writes into `${out}`"));
        }
        Ok(Generate {
            folder,
            outputs,
            generator,
        })
    }

    /// Fills a template in, and names its output if the manifest does not.
    fn template(
        &self,
        scope: &Scope<'_>,
        table: &GenerateTable,
        written: &Text,
        outputs: &mut Vec<Located<PathBuf>>,
    ) -> Result<Generator, Mistake> {
        if let Some(input) = table.inputs.first() {
            return Err(input.mistake("`inputs` are for a command, not for a template"));
        }
        if let Some(second) = outputs.get(1) {
            return Err(second.mistake("a template gives one file"));
        }
        let path = written.with(self.files.file(&scope.one(written)?)?);
        if outputs.is_empty() {
            outputs.push(path.with(without_in(&path)));
        }
        template::fill(self.files.root, &path, &outputs[0], scope, &table.values)
            .map(Generator::Contents)
    }

    fn command(
        &self,
        scope: &Scope<'_>,
        command: &Located<Vec<Text>>,
        inputs: &[Text],
    ) -> Result<Generator, Mistake> {
        let mut words = scope.all(command)?.into_iter();
        let program = words
            .next()
            .ok_or_else(|| command.mistake("the command is empty"))?;
        if program.contains('/') {
            self.files.file(&program)?;
        }
        let args: Vec<String> = words.map(|word| word.value).collect();
        let listed = self.files.list(scope, inputs)?.into_iter();
        let mut inputs: IndexSet<_> = listed.map(|input| input.value).collect();
        // A file that the command names is an input, even if `inputs` omits it.
        let output_folder = self.layout.output_folder();
        for path in args.iter().flat_map(|arg| paths_in(arg)).map(normalize) {
            let absolute = self.files.root.join(&path);
            if absolute.is_file() && !absolute.starts_with(&output_folder) {
                inputs.insert(path);
            }
        }
        Ok(Generator::Command {
            program,
            args,
            inputs: inputs.into_iter().collect(),
        })
    }
}

fn embed_keys(table: &EmbedTable) -> SettingKeys<'_> {
    SettingKeys {
        sources: &table.sources,
        include: &table.include,
        public_include: &[],
        public_defines: &[],
        uses: &table.uses,
        public_uses: &[],
        link_flags: &[],
        flags: table.flags(),
    }
}

fn check_embedded(name: &Text, embed: &Embed, settings: &Settings) -> Result<(), Mistake> {
    if settings.sources.is_empty() {
        return Err(name.mistake(format!("`{name}` has no sources to embed")));
    }
    let mut paths = settings.sources.iter().map(|source| &source.path);
    match paths.find(|path| embed.is_compiled() && Language::of(path) != Some(Language::Cuda)) {
        Some(path) => Err(path
            .mistake(format!(
                "`{}` is not a CUDA source, so it cannot be compiled to embed",
                path.display()
            ))
            .hint("to embed it as it is, set format = \"source\" or \"bytes\"")),
        None => Ok(()),
    }
}

fn output(written: &Text) -> Result<Located<PathBuf>, Mistake> {
    let path = normalize(written);
    if (path.components()).all(|part| matches!(part, Component::Normal(_))) {
        return Ok(written.with(path));
    }
    Err(written
        .mistake(format!("the output `{written}` is not below `${{out}}`"))
        .hint("write its path from that folder, such as \"tables.cu\""))
}

fn without_in(template: &Path) -> PathBuf {
    let name = match template.extension() {
        Some(extension) if extension == "in" => template.file_stem(),
        _ => template.file_name(),
    };
    name.unwrap_or_default().into()
}
