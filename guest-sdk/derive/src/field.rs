use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Token, Type};

const FLAGS: [&str; 6] = ["optional", "computed", "write_only", "replace", "keep", "block"];

/// One field of a model, with its `#[tf(...)]` options.
pub struct Field<'a> {
    ident: &'a Ident,
    ty: &'a Type,
    name: String,
    description: String,
    flags: Vec<Ident>,
    sensitive: Option<Expr>,
    deprecated: Option<LitStr>,
    default: Option<Expr>,
}

impl<'a> Field<'a> {
    pub fn parse(source: &'a syn::Field) -> syn::Result<Self> {
        let ident = source.ident.as_ref().expect("the struct's fields are named");
        let mut field = Self {
            ident,
            ty: &source.ty,
            name: ident.unraw().to_string(),
            description: crate::description(&source.attrs),
            flags: Vec::new(),
            sensitive: None,
            deprecated: None,
            default: None,
        };
        for attribute in source.attrs.iter().filter(|attribute| attribute.path().is_ident("tf")) {
            attribute.parse_nested_meta(|option| {
                let key = option.path.require_ident()?;
                match key.to_string().as_str() {
                    "rename" => field.name = option.value()?.parse::<LitStr>()?.value(),
                    "deprecated" => field.deprecated = Some(option.value()?.parse()?),
                    "default" => field.default = Some(option.value()?.parse()?),
                    "sensitive" if option.input.peek(Token![=]) => {
                        field.sensitive = Some(option.value()?.parse()?);
                    }
                    "sensitive" => field.sensitive = Some(syn::parse_quote!(true)),
                    flag if FLAGS.contains(&flag) => field.flags.push(key.clone()),
                    _ => {
                        return Err(option.error(format!(
                            "expected one of: {}, sensitive, default, deprecated, rename",
                            FLAGS.join(", ")
                        )));
                    }
                }
                Ok(())
            })?;
        }
        match field.contradiction() {
            Some(reason) => Err(syn::Error::new_spanned(ident, reason)),
            None => Ok(field),
        }
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|set| set == flag)
    }

    fn contradiction(&self) -> Option<&'static str> {
        let computed = self.has("computed");
        let filled_in = computed || self.default.is_some();
        if self.has("optional") && !computed {
            Some("`optional` goes with `computed`; otherwise make the field an `Option`")
        } else if self.has("keep") && !computed {
            Some("`keep` goes with `computed`")
        } else if computed && self.default.is_some() {
            Some("an attribute has a `default` or is `computed`, not both")
        } else if self.has("write_only") && (filled_in || self.has("replace")) {
            Some("a `write_only` attribute is not in plans: no `computed`, `default` or `replace`")
        } else if self.has("block")
            && (filled_in || self.has("write_only") || self.sensitive.is_some())
        {
            Some("a block can't have this option: put it on the block's attributes")
        } else {
            None
        }
    }

    /// Generates the expression that builds the SDK's `Field` for this field.
    pub fn descriptor(&self) -> TokenStream {
        let Self { ty, name, description, flags, .. } = self;
        let sensitive = self.sensitive.iter();
        let deprecated = self.deprecated.iter();
        let default = self.default_value().into_iter();
        quote! {
            __sdk::Field::new::<#ty>(#name, #description)
                #(.#flags())*
                #(.sensitive(#sensitive))*
                #(.deprecated(#deprecated))*
                #(.default(<#ty as ::tfbox_sdk::Attribute>::to_value(&#default)))*
        }
    }

    /// Generates this field's initializer in a struct literal, which reads from `members`.
    pub fn decoder(&self) -> TokenStream {
        let Self { ident, name, .. } = self;
        if let Some(default) = self.default_value() {
            quote!(#ident: members.take_or(#name, || #default)?)
        } else if self.has("computed") || self.has("write_only") {
            quote!(#ident: members.take_or(#name, ::std::default::Default::default)?)
        } else {
            quote!(#ident: members.take(#name)?)
        }
    }

    /// Generates a `(name, value)` expression for this field.
    pub fn encoder(&self) -> TokenStream {
        let Self { ident, name, .. } = self;
        quote!((#name, ::tfbox_sdk::Attribute::to_value(&self.#ident)))
    }

    fn default_value(&self) -> Option<TokenStream> {
        self.default.as_ref().map(|default| match default {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                quote!(::std::convert::From::from(#text))
            }
            other => quote!({ #other }),
        })
    }
}
