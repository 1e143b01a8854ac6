// The host's interfaces are imports of the component, not modules to bundle.
export default { external: [/^tfbox:/] };
