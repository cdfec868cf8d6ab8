// Starts an ES module program from a CommonJS main module, as pm2 does.
import('./consumer.mjs')
