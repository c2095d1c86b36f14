module.exports = {
  fullyParallel: true,
  reporter: 'dot',
  use: {
    baseURL: process.env.APP_URL,
    launchOptions: { executablePath: process.env.LONGHAUL_BROWSER },
  },
};
