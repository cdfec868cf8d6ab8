declare module '#worker-source' {
  /** The bundled text of `src/worker.ts`, which the build writes. */
  const source: string
  export default source
}
