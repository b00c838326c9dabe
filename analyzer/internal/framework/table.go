package framework

// table lists the frameworks. Where a folder has several, the first is its main
// one. To add a framework, add a row.
var table = []spec{
	{name: "frappe_spa", in: "node", implies: "frappe", signals: []signal{
		dep(4, "frappe-ui frappe-react-sdk frappe-js-sdk"), viteInside(4, "frappe"),
		imports(2, "frappe-ui frappe-react-sdk frappe.call /api/method/"),
	}},
	{name: "frappe", in: "python", signals: []signal{
		holding(3, "*/hooks.py hooks.py apps/*/*/hooks.py", "app_name"), file(3, "*/*/doctype/*/*.json */doctype/*/*.json apps/*/*/*/doctype/*/*.json"),
		either(4, frappeLayout, dep(4, "frappe tool.bench")),
	}},
	{name: "django", in: "python", signals: []signal{
		dep(4, "django"), holding(3, "manage.py */manage.py", "django"), hint(3, "*/settings.py */settings/*.py */*/settings.py */*/settings/*.py settings.py"),
	}},
	{name: "fastapi", in: "python", signals: []signal{dep(6, "fastapi"), imports(4, "from~fastapi import~fastapi")}},
	{name: "flask", in: "python", signals: []signal{dep(6, "flask"), imports(4, "from~flask~ import~flask")}},

	{name: "laravel", in: "php", signals: []signal{
		dep(4, "laravel/framework laravel/lumen-framework"), file(3, "artisan"), hint(3, "database/seeders/*.php bootstrap/app.php routes/web.php"),
	}},
	{name: "symfony", in: "php", signals: []signal{
		dep(4, "symfony/framework-bundle symfony/symfony"), file(3, "config/bundles.php symfony.lock"), hint(3, "bin/console src/Kernel.php"),
	}},
	{name: "rails", in: "ruby", signals: []signal{dep(4, "rails railties"), file(3, "bin/rails"), hint(3, "config/routes.rb config/application.rb")}},
	{name: "sinatra", in: "ruby", signals: []signal{dep(6, "sinatra"), imports(4, `'sinatra "sinatra Sinatra::`)}},
	{name: "phoenix", in: "elixir", signals: []signal{dep(6, "phoenix"), hint(4, "lib/*_web/endpoint.ex lib/*_web/router.ex")}},

	{name: "android", in: "gradle", signals: []signal{
		dep(6, "android com.android.application com.android.library android.application android.library"), file(4, "src/main/AndroidManifest.xml"),
	}},
	{name: "spring-boot", in: "maven gradle", signals: []signal{
		dep(5, "org.springframework.boot spring-boot-starter* spring.boot"), imports(3, "@SpringBootApplication"), hint(2, "src/main/resources/application*"),
	}},
	{name: "quarkus", in: "maven gradle", signals: []signal{dep(6, "io.quarkus quarkus-maven-plugin"), hint(4, "src/main/resources/application*")}},
	{name: "blazor", in: "dotnet", implies: "aspnetcore", signals: []signal{
		dep(5, "Microsoft.NET.Sdk.BlazorWebAssembly Microsoft.AspNetCore.Components.WebAssembly Microsoft.AspNetCore.Components.Web"),
		file(5, "App.razor Components/App.razor _Imports.razor Components/_Imports.razor"),
	}},
	{name: "aspnetcore", in: "dotnet", signals: []signal{
		dep(6, "Microsoft.NET.Sdk.Web Microsoft.AspNetCore.App"), hint(2, "Program.cs Startup.cs Program.fs"), hint(2, "appsettings.json"),
	}},
	{name: "flutter", in: "dart", signals: []signal{dep(6, "flutter"), hint(4, "lib/main.dart .metadata")}},
	{name: "vapor", in: "swift", signals: []signal{dep(6, "vapor"), imports(4, "import~Vapor")}},

	{name: "gin", in: "go", signals: library("github.com/gin-gonic/gin")},
	{name: "echo", in: "go", signals: library("github.com/labstack/echo")},
	{name: "chi", in: "go", signals: library("github.com/go-chi/chi")},
	{name: "fiber", in: "go", signals: library("github.com/gofiber/fiber")},
	{name: "tauri", in: "rust node", signals: []signal{dep(6, "tauri @tauri-apps/cli @tauri-apps/api"), file(4, "tauri.conf.json* Tauri.toml src-tauri/tauri.conf.json*")}},
	{name: "axum", in: "rust", signals: []signal{dep(6, "axum"), imports(4, "axum::")}},
	{name: "actix", in: "rust", signals: []signal{dep(6, "actix-web"), imports(4, "actix_web")}},
	{name: "rocket", in: "rust", signals: []signal{dep(6, "rocket"), imports(4, "rocket::")}},

	{name: "electron", in: js, runs: true, signals: []signal{
		dep(6, "electron"), either(4, hint(4, "electron-builder.* forge.config.* electron.vite.config.*"), script("electron"), imports(4, `'electron' "electron"`)),
	}},
	{name: "expo", in: js, runs: true, implies: "react-native", signals: []signal{dep(6, "expo"), hint(4, "app.json app.config.* eas.json")}},
	{name: "react-native", in: js, implies: "react", signals: []signal{dep(6, "react-native"), hint(4, "metro.config.* react-native.config.* app.json")}},
	{name: "nextjs", in: js, runs: true, rival: true, implies: "react", signals: []signal{
		dep(4, "next"), file(4, "next.config.*"),
		hint(2, "app/layout.* app/page.* app/*/layout.* src/app/layout.* src/app/page.* src/app/*/layout.* pages/_app.* pages/index.* src/pages/_app.* src/pages/index.*"),
	}},
	{name: "nuxt", in: js, runs: true, rival: true, implies: "vue", signals: []signal{dep(4, "nuxt nuxt3"), file(4, "nuxt.config.*"), hint(2, "app.vue app/app.vue pages/*.vue app/pages/*.vue")}},
	{name: "sveltekit", in: js, runs: true, rival: true, implies: "svelte vite", signals: []signal{dep(6, "@sveltejs/kit"), hint(4, "src/app.html src/routes/+*")}},
	{name: "astro", in: js, runs: true, rival: true, signals: []signal{dep(5, "astro"), file(5, "astro.config.*")}},
	{name: "remix", in: js, runs: true, rival: true, implies: "react", signals: []signal{dep(6, "@remix-run/react @remix-run/dev"), hint(4, "app/root.* remix.config.*")}},
	{name: "react-router", in: js, runs: true, implies: "react", signals: []signal{dep(5, "@react-router/dev"), file(5, "react-router.config.*")}},
	{name: "tanstack-start", in: js, runs: true, rival: true, implies: "react", signals: []signal{
		dep(6, "@tanstack/react-start @tanstack/start"), hint(4, "src/routes/__root.* app/routes/__root.*"),
	}},
	{name: "angular", in: js, runs: true, rival: true, signals: []signal{dep(5, "@angular/core"), file(3, "angular.json"), imports(2, "@angular/")}},
	{name: "nestjs", in: js, runs: true, signals: []signal{dep(5, "@nestjs/core"), file(3, "nest-cli.json"), imports(2, "@nestjs/")}},
	{name: "express", in: js, runs: true, signals: []signal{dep(6, "express @nestjs/platform-express"), imports(4, `'express' "express"`)}},
	{name: "fastify", in: js, runs: true, signals: []signal{dep(6, "fastify @nestjs/platform-fastify"), imports(4, `'fastify' "fastify"`)}},
	{name: "vue", in: js, signals: []signal{dep(6, "vue"), written(4, ".vue")}},
	{name: "svelte", in: js, signals: []signal{dep(5, "svelte"), file(2, "svelte.config.*"), written(3, ".svelte")}},
	{name: "react", in: js, signals: []signal{dep(6, "react"), either(4, written(4, ".tsx .jsx"), imports(4, `'react' "react"`))}},
	{name: "vite", in: js, signals: []signal{dep(4, "vite"), file(4, "vite.config.*"), hint(2, "index.html")}},
}

const js = "node deno"

// library gives the signals of a Go module, in any major version.
func library(module string) []signal {
	return []signal{dep(6, module+" "+module+"/v*"), imports(4, `"`+module)}
}
