resource "azurerm_resource_group" "it" {
  name     = "rg"
  location = "West Europe"
  tags     = { stage = "one" }
}

resource "azurerm_virtual_network" "it" {
  name                    = "net"
  resource_group_name     = azurerm_resource_group.it.name
  location                = azurerm_resource_group.it.location
  address_space           = ["10.0.0.0/16", "10.1.0.0/16"]
  dns_servers             = ["10.0.0.4"]
  flow_timeout_in_minutes = 10
  tags                    = { stage = "one" }
}

resource "azurerm_subnet" "it" {
  name                 = "a"
  resource_group_name  = azurerm_resource_group.it.name
  virtual_network_name = azurerm_virtual_network.it.name
  address_prefixes     = ["10.0.1.0/24"]
  service_endpoints    = ["Microsoft.Storage"]

  default_outbound_access_enabled = false

  delegation {
    name = "web"
    service_delegation {
      name    = "Microsoft.Web/serverFarms"
      actions = ["Microsoft.Network/chosen/action"]
    }
  }
}

resource "azurerm_network_security_group" "it" {
  name                = "nsg"
  resource_group_name = azurerm_resource_group.it.name
  location            = "westeurope"
  tags                = { stage = "one" }
}

resource "azurerm_network_security_rule" "it" {
  name                        = "web"
  resource_group_name         = azurerm_resource_group.it.name
  network_security_group_name = azurerm_network_security_group.it.name
  priority                    = 100
  direction                   = "Inbound"
  access                      = "Allow"
  protocol                    = "Tcp"
  source_port_range           = "*"
  source_address_prefixes     = ["10.0.0.0/8", "192.168.0.0/16"]
  destination_address_prefix  = "*"
  destination_port_range      = "80"
}

resource "azurerm_subnet_network_security_group_association" "it" {
  subnet_id                 = azurerm_subnet.it.id
  network_security_group_id = azurerm_network_security_group.it.id
}

resource "azurerm_route_table" "it" {
  name                = "table"
  resource_group_name = azurerm_resource_group.it.name
  location            = "westeurope"
  tags                = { stage = "one" }

  bgp_route_propagation_enabled = false
}

resource "azurerm_route" "it" {
  name                   = "out"
  resource_group_name    = azurerm_resource_group.it.name
  route_table_name       = azurerm_route_table.it.name
  address_prefix         = "0.0.0.0/0"
  next_hop_type          = "VirtualAppliance"
  next_hop_in_ip_address = "10.0.1.4"
}
