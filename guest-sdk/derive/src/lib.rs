//! The `Model` derive. Use it through `tfbox-sdk`, which documents it.
#![deny(missing_docs)]

mod field;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Expr, ExprLit, Fields, Lit, Meta, parse_macro_input};

use field::Field;

/// Derives a struct's schema, and its conversions to and from Terraform's values.
#[proc_macro_derive(Model, attributes(tf))]
pub fn derive_model(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => return Err(syn::Error::new_spanned(name, "a model is a struct with named fields")),
    };
    if let Some(misplaced) = input.attrs.iter().find(|attribute| attribute.path().is_ident("tf")) {
        return Err(syn::Error::new_spanned(misplaced, "`tf` options go on fields"));
    }
    let fields = fields.iter().map(Field::parse).collect::<syn::Result<Vec<_>>>()?;
    let descriptors = fields.iter().map(Field::descriptor);
    let decoders = fields.iter().map(Field::decoder);
    let encoders = fields.iter().map(Field::encoder);
    let description = description(&input.attrs);
    let (generics, arguments, bounds) = input.generics.split_for_impl();

    Ok(quote! {
        const _: () = {
            use ::tfbox_sdk::__private as __sdk;

            #[automatically_derived]
            impl #generics ::tfbox_sdk::Model for #name #arguments #bounds {
                const DESCRIPTION: &'static str = #description;

                fn fields() -> ::std::vec::Vec<__sdk::Field> {
                    ::std::vec![#(#descriptors),*]
                }
            }

            #[automatically_derived]
            impl #generics ::tfbox_sdk::Attribute for #name #arguments #bounds {
                fn ty() -> __sdk::Type {
                    __sdk::object_type(&<Self as ::tfbox_sdk::Model>::fields())
                }

                fn from_value(value: __sdk::Value) -> ::std::result::Result<Self, __sdk::Error> {
                    #[allow(unused_mut, unused_variables)]
                    let mut members = __sdk::Members::of(value)?;
                    ::std::result::Result::Ok(Self { #(#decoders),* })
                }

                fn to_value(&self) -> __sdk::Value {
                    __sdk::object(::std::vec![#(#encoders),*])
                }

                fn nested() -> ::std::option::Option<__sdk::Nested> {
                    ::std::option::Option::Some(__sdk::Nested::single::<Self>())
                }
            }
        };
    })
}

/// Joins the lines of a doc comment into paragraphs, separated by blank lines.
fn description(attributes: &[syn::Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    let lines: Vec<String> = lines.collect();
    let paragraphs = lines.split(String::is_empty).filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join(" ")).collect::<Vec<_>>().join("\n\n")
}
