# Ten subnets, twenty rules and three routes, each kind under one parent, and no depends_on.

terraform {
  required_providers {
    azurerm = {
      source = "tfbox/azurerm"
    }
  }
}

# The subscription comes from ARM_SUBSCRIPTION_ID, and the credential from tfbox.toml.
provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "tfbox-example"
  location = "West Europe"
}

resource "azurerm_virtual_network" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
}

resource "azurerm_subnet" "tier" {
  count = 10

  name                 = "tier-${count.index}"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = [cidrsubnet("10.0.0.0/16", 8, count.index)]
}

resource "azurerm_network_security_group" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}

resource "azurerm_network_security_rule" "port" {
  count = 20

  name                        = "port-${8000 + count.index}"
  resource_group_name         = azurerm_resource_group.main.name
  network_security_group_name = azurerm_network_security_group.main.name
  priority                    = 100 + count.index
  direction                   = "Inbound"
  access                      = "Allow"
  protocol                    = "Tcp"
  source_address_prefix       = "VirtualNetwork"
  source_port_range           = "*"
  destination_address_prefix  = "*"
  destination_port_range      = 8000 + count.index
}

resource "azurerm_subnet_network_security_group_association" "tier" {
  count = 3

  subnet_id                 = azurerm_subnet.tier[count.index].id
  network_security_group_id = azurerm_network_security_group.main.id
}

resource "azurerm_route_table" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}

resource "azurerm_route" "office" {
  count = 3

  name                   = "office-${count.index}"
  resource_group_name    = azurerm_resource_group.main.name
  route_table_name       = azurerm_route_table.main.name
  address_prefix         = cidrsubnet("192.168.0.0/16", 8, count.index)
  next_hop_type          = "VirtualAppliance"
  next_hop_in_ip_address = "10.0.0.4"
}
