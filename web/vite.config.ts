import { defineConfig } from "vite";

export default defineConfig({
  base: "/static/",
  build: {
    outDir: "../services/lungscreen_services/gateway/static",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    // The content security policy allows no inline code or styles.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 4000,
  },
  worker: { format: "es" },
});
