//! The few engine functions that examples commonly need.

use hcl::Value;
use hcl::eval::{Context, Func, FuncArgs, FuncDef, ParamType};

pub fn context() -> Context<'static> {
    let functions: [(&str, Func); 4] =
        [("jsonencode", jsonencode), ("tolist", same), ("tomap", same), ("toset", same)];
    let mut context = Context::new();
    for (name, function) in functions {
        context.declare_func(name, FuncDef::builder().param(ParamType::Any).build(function));
    }
    context
}

fn jsonencode(arguments: FuncArgs) -> Result<Value, String> {
    let mut json = serde_json::to_value(&arguments[0]).map_err(|error| error.to_string())?;
    json.sort_all_objects();
    Ok(json.to_string().into())
}

/// Returns its argument unchanged, since the schema decides a collection's type.
fn same(arguments: FuncArgs) -> Result<Value, String> {
    Ok(arguments[0].clone())
}
