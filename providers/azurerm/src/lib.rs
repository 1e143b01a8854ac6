//! A subset of the azurerm provider.
