//! Declares embeds and generated files.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use gpumake_toolchain::embed::Format;
use indexmap::IndexSet;

use super::declarations::{Declarations, common_keys};
use super::settings::{SettingsBuilder, check_names};
use super::template;
use super::values::{archs, choice};
use super::workspace::NamedUse;
use crate::argument_paths::paths_in_text;
use crate::files::{inside, normalize};
use crate::manifest::{EmbedTable, GenerateTable, Located, Mistake, Scalar, SettingKeys, Text};
use crate::scope::Scope;
use crate::target::{Embed, Generate, Generator, Kind, Settings};

const FORMATS: [(&str, Option<Format>); 7] = [
    ("fatbin", Some(Format::Fatbin)),
    ("ptx", Some(Format::Ptx)),
    ("cubin", Some(Format::Cubin)),
    ("code-object", Some(Format::Cubin)),
    ("optix-ir", Some(Format::OptixIr)),
    ("source", Some(Format::Source)),
    ("bytes", None),
];

impl Declarations<'_, '_, '_> {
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
                let used = scope.all(&table.uses)?;
                let generate = self.generate(&name, &scope, table, &used)?;
                let uses = used.into_iter().map(NamedUse::needed).collect();
                self.declare(name, Kind::Generate(generate), (Settings::default(), uses));
            }
        }
        Ok(())
    }

    /// Makes a generator use its program, if that is one of the project's own. If the program is
    /// left out, the generator is too, and does not fall back to a program on `PATH`.
    pub(super) fn use_own_generators(&mut self) {
        for index in 0..self.targets.len() {
            let target = &self.targets[index];
            if let Kind::Generate(generate) = &target.kind
                && let Generator::Command { program, args, .. } = &generate.generator
            {
                let own = self
                    .is_own_program(program)
                    .then(|| NamedUse::needed(program.clone()));
                let words = Vec::from_iter(args.iter().chain([&program.value]));
                let layout = self.workspace.layout.for_build_machine();
                let named = self.programs_in(&layout, &words, &target.name);
                self.targets[index]
                    .uses
                    .splice(..0, own.into_iter().chain(named));
            }
        }
    }

    /// A folder of the build, as a command of this manifest names it.
    fn for_command(&self, folder: &Path) -> Scalar {
        let root = self.owner.map(|_| self.workspace.layout.root());
        let folder = root.map_or(folder.to_owned(), |root| root.join(folder));
        Scalar::Text(folder.to_string_lossy().into_owned())
    }

    fn generate(
        &self,
        name: &Text,
        scope: &Scope<'_>,
        table: &GenerateTable,
        used: &[Text],
    ) -> Result<Generate, Mistake> {
        let layout = self.workspace.layout;
        let folder_of = |name: &str| layout.generated(&self.full_name(name));
        let folder = folder_of(name);
        let written = scope.all(&table.outputs)?;
        let mut outputs = written.iter().map(output).collect::<Result<Vec<_>, _>>()?;
        let generator = match (&table.command, &table.template) {
            (Some(command), None) => {
                if let Some(name) = table.values.keys().next() {
                    return Err(name.mistake("`values` are for a template, not for a command"));
                }
                let scope = scope.with("out", self.for_command(&folder));
                let scope = scope.with_default(
                    "bin",
                    self.for_command(&layout.for_build_machine().programs()),
                );
                let scope = used.iter().fold(scope, |scope, used| {
                    scope.with(&format!("out.{used}"), self.for_command(&folder_of(used)))
                });
                self.command(&scope, command, &table.inputs)?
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
        if let Some(used) = table.uses.first() {
            return Err(used.mistake("`uses` is for a command, not for a template"));
        }
        if let Some(second) = outputs.get(1) {
            return Err(second.mistake("a template gives one file"));
        }
        let path = written.with(self.files.file(&scope.one(written)?)?);
        if outputs.is_empty() {
            outputs.push(path.with(without_in(&path)));
        }
        template::fill(self.files, &path, &outputs[0], scope, &table.values)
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
        let mut path = None;
        if program.contains('/') && !self.is_of_dependency(&program) {
            path = Some(self.files.on_disk(&self.files.file(&program)?));
        }
        let args: Vec<String> = words.map(|word| word.value).collect();
        let listed = self.files.list(scope, inputs)?.into_iter();
        let mut inputs: IndexSet<_> = listed.map(|input| input.value).collect();
        // A file that the command names is an input, even if `inputs` omits it.
        let output_folder = self.workspace.layout.output_folder();
        for path in args
            .iter()
            .flat_map(|arg| paths_in_text(arg))
            .map(normalize)
        {
            let absolute = self.files.folder.join(&path);
            if absolute.is_file() && !absolute.starts_with(&output_folder) {
                inputs.insert(self.files.for_commands(path));
            }
        }
        Ok(Generator::Command {
            // A dependency's script is looked for from the project's root.
            program: match path.filter(|_| self.owner.is_some()) {
                Some(path) => program.with(path.display().to_string()),
                None => program,
            },
            args,
            directory: self.files.base.to_owned(),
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
    let has_kernels =
        |path: &Path| matches!(Language::of(path), Some(Language::Cuda | Language::Hip));
    match paths.find(|path| embed.is_compiled() && !has_kernels(path)) {
        Some(path) => Err(path
            .mistake(format!(
                "`{}` is not a CUDA or HIP source, so it cannot be compiled to embed",
                path.display()
            ))
            .hint("to embed it as it is, set format = \"source\" or \"bytes\"")),
        None => Ok(()),
    }
}

fn output(written: &Text) -> Result<Located<PathBuf>, Mistake> {
    inside(written)
        .map(|path| written.with(path))
        .ok_or_else(|| {
            written
                .mistake(format!("the output `{written}` is not below `${{out}}`"))
                .hint("write its path from that folder, such as \"tables.cu\"")
        })
}

fn without_in(template: &Path) -> PathBuf {
    let name = match template.extension() {
        Some(extension) if extension == "in" => template.file_stem(),
        _ => template.file_name(),
    };
    name.unwrap_or_default().into()
}
