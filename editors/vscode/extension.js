// Tells VS Code how to start the debug adapter, which is rosehip itself.
const vscode = require("vscode");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = (context) => {
  const command = () => vscode.workspace.getConfiguration("rosehip").get("path", "rosehip");
  const currentFile = { type: "rosehip", request: "launch", name: "Kernels in this file", program: "${file}" };
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("rosehip", {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(command(), ["debug", "--dap"]),
    }),
    // Without a launch.json the configuration is empty.
    vscode.debug.registerDebugConfigurationProvider("rosehip", {
      resolveDebugConfiguration: (_folder, configuration) => (configuration.type ? configuration : currentFile),
    }),
  );
};
