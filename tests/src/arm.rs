//! A strict fake of Azure Resource Manager.
