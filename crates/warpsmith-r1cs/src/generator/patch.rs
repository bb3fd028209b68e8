//! Makes the copy of a module that we run.
//!
//! After a failed assertion, circom's code calls `printErrorMessage` and returns the code of the failure. The copy drops
//! that code instead, which changes nothing that a run with no failure does. It also calls the host for the
//! [arithmetic](super::arithmetic) that the module's names identify, and [counts its work](super::meter).

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, GlobalSection, ImportSection, Instruction, Module,
    SectionId,
};
use wasmparser::{
    CustomSectionReader, ExportSectionReader, FunctionBody, GlobalSectionReader, ImportSectionReader, KnownCustom,
    Name, Operator, Parser, Payload, TypeRef,
};

use super::host::{ASSERTION_FAILED, PRINT_ERROR};
use super::{arithmetic, meter};

type Result<T> = std::result::Result<T, reencode::Error>;

pub fn patched(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::new();
    Patch::plan(wasm)?.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

#[derive(Default)]
struct Patch {
    imported: u32,
    print_error: Option<u32>,
    /// They become imports, after the module's own.
    replaced: Vec<Replaced>,
    next_body: u32,
    has_globals: bool,
}

struct Replaced {
    name: &'static str,
    function: u32,
    signature: u32,
}

impl Patch {
    fn plan(wasm: &[u8]) -> Result<Self> {
        let (mut patch, mut signatures, mut bodies, mut names) = (Self::default(), Vec::new(), Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        if import.name == PRINT_ERROR {
                            patch.print_error = Some(patch.imported);
                        }
                        patch.imported += u32::from(matches!(import.ty, TypeRef::Func(_)));
                    }
                }
                Payload::FunctionSection(all) => signatures = all.into_iter().collect::<std::result::Result<_, _>>()?,
                Payload::GlobalSection(_) => patch.has_globals = true,
                Payload::CodeSectionEntry(body) => bodies.push(body),
                Payload::CustomSection(section) => names.extend(function_names(&section)),
                _ => {}
            }
        }
        let own = |name: &str| names.iter().find(|(own, _)| *own == name)?.1.checked_sub(patch.imported);
        let first_step = |name| bodies.get(own(name)? as usize)?.get_operators_reader().ok()?.read().ok();
        if patch.imported > 0 && matches!(first_step("getFieldNumLen32"), Some(Operator::I32Const { value: 8 })) {
            let replaced = arithmetic::FUNCTIONS.into_iter().filter_map(|name| {
                let own = own(name)?;
                Some(Replaced { name, function: patch.imported + own, signature: *signatures.get(own as usize)? })
            });
            patch.replaced = replaced.collect();
        }
        Ok(patch)
    }

    fn place_among_replaced(&self, function: u32) -> Option<usize> {
        self.replaced.iter().position(|replaced| replaced.function == function)
    }
}

/// Names are no part of a module's meaning, so a damaged list of them only ends early.
fn function_names<'a>(section: &CustomSectionReader<'a>) -> Vec<(&'a str, u32)> {
    let KnownCustom::Name(lists) = section.as_known() else { return Vec::new() };
    let functions = lists.map_while(|list| list.ok()).find_map(|list| match list {
        Name::Function(functions) => Some(functions),
        _ => None,
    });
    functions.into_iter().flatten().map_while(|naming| naming.ok()).map(|naming| (naming.name, naming.index)).collect()
}

impl Reencode for Patch {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32> {
        Ok(match self.place_among_replaced(function) {
            Some(place) => self.imported + place as u32,
            None if function < self.imported => function,
            None => function.saturating_add(self.replaced.len() as u32),
        })
    }

    fn global_index(&mut self, global: u32) -> Result<u32> {
        Ok(global.saturating_add(meter::GLOBALS))
    }

    fn parse_global_section(&mut self, globals: &mut GlobalSection, section: GlobalSectionReader) -> Result<()> {
        meter::add_globals(globals);
        utils::parse_global_section(self, globals, section)
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        _: Option<SectionId>,
        next: Option<SectionId>,
    ) -> Result<()> {
        if next == Some(SectionId::Export) && !self.has_globals {
            let mut globals = GlobalSection::new();
            meter::add_globals(&mut globals);
            module.section(&globals);
        }
        Ok(())
    }

    fn parse_export_section(&mut self, exports: &mut ExportSection, section: ExportSectionReader) -> Result<()> {
        exports.export(meter::COUNTER_NAME, ExportKind::Global, meter::COUNTER);
        utils::parse_export_section(self, exports, section)
    }

    fn parse_import_section(&mut self, imports: &mut ImportSection, section: ImportSectionReader) -> Result<()> {
        utils::parse_import_section(self, imports, section)?;
        for Replaced { name, signature, .. } in &self.replaced {
            imports.import(arithmetic::MODULE, name, EntityType::Function(*signature));
        }
        Ok(())
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<()> {
        self.next_body += 1;
        if self.place_among_replaced(self.imported + self.next_body - 1).is_some() {
            // Nothing calls it any more, so it need not be compiled.
            code.function(Function::new([]).instruction(&Instruction::Unreachable).instruction(&Instruction::End));
            return Ok(());
        }
        let (mut function, mut matched) = (self.new_function_with_parsed_locals(&body)?, 0);
        let operators = body.get_operators_reader()?.into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
        let mut costs = meter::costs(&operators).into_iter();
        meter::charge(&mut function, costs.next());
        for mut operator in operators {
            let is_loop = matches!(operator, Operator::Loop { .. });
            matched = match (matched, &operator) {
                (_, Operator::Call { function_index }) if Some(*function_index) == self.print_error => 1,
                (1, Operator::I32Const { value: ASSERTION_FAILED }) => 2,
                (2, Operator::Return) => {
                    operator = Operator::Drop;
                    0
                }
                _ => 0,
            };
            meter::charge_by_length(&mut function, &operator);
            function.instruction(&self.instruction(operator)?);
            if is_loop {
                meter::charge(&mut function, costs.next());
            }
        }
        code.function(&function);
        Ok(())
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Result<()> {
        Ok(())
    }
}
