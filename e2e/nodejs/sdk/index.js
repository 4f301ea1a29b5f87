// The program only lists its resources. cmd/run registers them when it has ended.
exports.resources = [];

exports.CustomResource = class {
  constructor(type, name, properties, options) {
    const callbacks = [];
    // As in the real SDK, a preview that does not know the ID never calls back.
    this.id = { apply: (callback) => callbacks.push(callback) };
    exports.resources.push({ type, name, properties, version: options.version, callbacks });
  }
};
