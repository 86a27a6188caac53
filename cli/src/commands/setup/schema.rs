//! `schema`.

use anyhow::Result;
use corollary_formats::{Text, read_yaml};
use corollary_model::{Record, RecordType};
use serde_json::{Value, json};
use utoipa::PartialSchema;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::output;

#[derive(clap::Args)]
pub struct Schema {}

impl Schema {
    pub fn run(self, _: &Globals) -> Result<Exit> {
        let schema = for_editors()?;
        output::print(|out| writeln!(out, "{schema:#}")).map(|()| Exit::Done)
    }
}

/// The API's schema is a choice of thirty shapes, of which an editor can only say that none fits. Here `type` picks one.
fn for_editors() -> Result<Value> {
    let texts: Value = read_yaml(&Text::decode("fields.yaml", include_bytes!("fields.yaml"))?)?.remove(0);
    let api = serde_json::to_value(Record::schema())?;
    let shape = |title: String| api["oneOf"].as_array().into_iter().flatten().find(|shape| shape["title"] == *title);
    let case = |of_type: &RecordType| {
        let (record, retraction) = (shape(of_type.to_string())?, shape(format!("retraction of {of_type}"))?);
        let mut fields = record["properties"].as_object()?.clone();
        fields["retract"] = json!({"type": ["boolean", "null"]});
        for (name, field) in &mut fields {
            let text = texts[of_type.word()].get(name).or(texts["*"].get(name));
            field.as_object_mut()?.extend(text.map(|text| ("description".into(), text.clone())));
        }
        Some(json!({
            "if": {"properties": {"type": {"const": of_type}}, "required": ["type"]},
            "then": {
                "properties": fields,
                "additionalProperties": false,
                "if": {"properties": {"retract": {"const": true}}, "required": ["retract"]},
                "then": {"required": retraction["required"]},
                "else": {"required": record["required"]},
            },
        }))
    };
    let cases: Option<Vec<Value>> = RecordType::ALL.iter().map(case).collect();
    let record = json!({"$ref": "#/definitions/record"});
    Ok(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Corollary records",
        "description": "A list of records, or one record",
        "if": {"type": "array"},
        "then": {"items": record},
        "else": record,
        "definitions": {"record": {
            "type": "object",
            "properties": {"type": {"enum": RecordType::ALL}},
            "required": ["type"],
            "allOf": cases.expect("the API has both shapes of each type"),
        }},
    }))
}
